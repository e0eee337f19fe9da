//! Types, values, functions and variables.

use crate::arguments::{handle, list, make, text};
use crate::Block;
use std::ops::Deref;

handle!(
    /// Makes other types, and constants.
    Type, LatheType
);
handle!(
    /// A constant, a global's address, a parameter or an instruction.
    Value, LatheValue
);
handle!(
    /// May be assigned any number of times, and becomes SSA values by itself.
    Variable, LatheVariable
);

/// A function, which as a value is its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function<'m>(pub(crate) Value<'m>);

impl<'m> Deref for Function<'m> {
    type Target = Value<'m>;
    fn deref(&self) -> &Value<'m> {
        &self.0
    }
}

/// What an attribute belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// The function or the call itself.
    Function,
    /// Its result.
    Result,
    /// A parameter, from 0.
    Parameter(u16),
}

impl<'m> Type<'m> {
    /// A vector of this type.
    pub fn vector(self, lanes: u32) -> Type<'m> {
        make!(Type, self, lathe_vector_type(self, lanes))
    }

    /// An array of this type.
    pub fn array(self, count: u64) -> Type<'m> {
        make!(Type, self, lathe_array_type(self, count))
    }

    /// That of a function with this result, in LLVM's terms.
    pub fn function(self, parameters: &[Type<'_>]) -> Type<'m> {
        let parameters = list(self.context, parameters);
        make!(Type, self, lathe_function_type(self, &parameters, parameters.len(), false))
    }

    /// The same with `...` at its end.
    pub fn variadic_function(self, parameters: &[Type<'_>]) -> Type<'m> {
        let parameters = list(self.context, parameters);
        make!(Type, self, lathe_function_type(self, &parameters, parameters.len(), true))
    }

    /// That of a function as the target's C has it, with structs by value.
    pub fn c_function(self, parameters: &[Type<'_>]) -> Type<'m> {
        let parameters = list(self.context, parameters);
        make!(Type, self, lathe_c_function_type(self, &parameters, parameters.len(), false))
    }

    /// The same with `...` at its end.
    pub fn variadic_c_function(self, parameters: &[Type<'_>]) -> Type<'m> {
        let parameters = list(self.context, parameters);
        make!(Type, self, lathe_c_function_type(self, &parameters, parameters.len(), true))
    }

    /// The pointer type, which a debugger follows to this one.
    pub fn pointer(self) -> Type<'m> {
        make!(Type, self, lathe_pointer_to(self))
    }

    /// A constant, truncated or sign-extended. For the pointer type, an address.
    pub fn int(self, value: i64) -> Value<'m> {
        make!(Value, self, lathe_int(self, value))
    }

    /// A constant float or double.
    pub fn float(self, value: f64) -> Value<'m> {
        make!(Value, self, lathe_float(self, value))
    }

    /// A constant number, or an array or a vector of them, in little-endian order.
    pub fn bytes(self, data: &[u8]) -> Value<'m> {
        make!(Value, self, lathe_bytes(self, data, data.len()))
    }

    /// The constant of all zeros.
    pub fn zero(self) -> Value<'m> {
        make!(Value, self, lathe_zero(self))
    }

    /// Any value of the type.
    pub fn undefined(self) -> Value<'m> {
        make!(Value, self, lathe_undefined(self))
    }

    /// A struct, an array or a vector, from one constant for each member.
    pub fn aggregate(self, members: &[Value<'_>]) -> Value<'m> {
        let members = list(self.context, members);
        make!(Value, self, lathe_aggregate(self, &members, members.len()))
    }

    /// In bytes, as a constant of 64 bits.
    pub fn size(self) -> Value<'m> {
        make!(Value, self, lathe_size_of(self))
    }

    /// The same type, with a name for debuggers. `fields` is empty, or names each field of a struct.
    pub fn named(self, name: &str, fields: &[&str]) -> Type<'m> {
        let name = text(name);
        let texts: Vec<_> = fields.iter().map(|field| text(field)).collect();
        let fields: Vec<_> = texts.iter().map(|field| field.as_ptr()).collect();
        make!(Type, self, lathe_named_type(self, &name, &fields, fields.len()))
    }
}

impl<'m> Value<'m> {
    /// Takes the value for a function. Where it is none, using it as one fails the module.
    pub fn as_function(self) -> Function<'m> {
        Function(self)
    }

    /// Adds an attribute to a function or a call, as LLVM's text spells it. `ty` is that of `byval` or `elementtype`.
    pub fn add_attribute(self, position: Position, attribute: &str, ty: Option<Type<'_>>) {
        let position = match position {
            Position::Function => -2,
            Position::Result => -1,
            Position::Parameter(index) => i32::from(index),
        };
        let attribute = text(attribute);
        call!(self.context, lathe_add_attribute(self, position, &attribute, ty));
    }

    /// Its type.
    pub fn ty(self) -> Type<'m> {
        make!(Type, self, lathe_type_of(self))
    }

    /// Names it in the module's text and in errors.
    pub fn named(self, name: &str) -> Self {
        let name = text(name);
        call!(self.context, lathe_name(self, &name));
        self
    }

    /// Sets a property, as in `("flags", "nsw")` or `("linkage", "internal")`.
    pub fn set(self, property: &str, setting: &str) -> Self {
        let property = text(property);
        let setting = text(setting);
        call!(self.context, lathe_set(self, &property, &setting));
        self
    }

    /// This constant address, plus so many bytes.
    pub fn offset(self, bytes: i64) -> Value<'m> {
        make!(Value, self, lathe_offset(self, bytes))
    }

    /// Defines this global variable.
    pub fn set_initializer(self, value: Value<'_>) {
        call!(self.context, lathe_set_initializer(self, value));
    }

    /// Gives this phi its input from a block.
    pub fn add_input(self, value: Value<'_>, from: Block<'_>) {
        call!(self.context, lathe_add_input(self, value, from));
    }

    /// Shows in debuggers what this alloca or global variable holds. `parameter` counts from 1, and 0 is none.
    pub fn describe(self, name: &str, parameter: u32) {
        let name = text(name);
        call!(self.context, lathe_describe_memory(self, &name, parameter));
    }
}

impl<'m> Function<'m> {
    /// Counted from 0.
    pub fn parameter(self, index: u32) -> Value<'m> {
        make!(Value, self, lathe_parameter(self.0, index))
    }

    /// A new block. The first is the entry.
    pub fn block(self) -> Block<'m> {
        make!(Block, self, lathe_block(self.0))
    }

    /// A new variable, which starts as zero.
    pub fn variable(self, ty: Type<'_>) -> Variable<'m> {
        make!(Variable, self, lathe_variable(self.0, ty))
    }

    /// A function with a landing pad needs one.
    pub fn set_personality(self, personality: Value<'_>) {
        call!(self.context, lathe_set_personality(self.0, personality));
    }

    /// Has it run as the module is loaded. Lower priorities run earlier.
    pub fn add_constructor(self, priority: u32) {
        call!(self.context, lathe_add_constructor(self.0, priority, false));
    }

    /// Has it run as the module goes. Lower priorities run later.
    pub fn add_destructor(self, priority: u32) {
        call!(self.context, lathe_add_constructor(self.0, priority, true));
    }

    /// Its instructions from now on come from this place. The first call also gives the function's own.
    pub fn locate(self, file: &str, line: u32, column: u32) {
        let file = text(file);
        call!(self.context, lathe_locate(self.0, &file, line, column));
    }

    /// Starts a run of instructions with variables of its own.
    pub fn begin_scope(self) {
        call!(self.context, lathe_begin_scope(self.0));
    }

    /// Ends the innermost such run.
    pub fn end_scope(self) {
        call!(self.context, lathe_end_scope(self.0));
    }
}

impl Variable<'_> {
    /// Shows it in debuggers, from its next assignment on. `parameter` counts from 1, and 0 is none.
    pub fn describe(self, name: &str, parameter: u32) {
        let name = text(name);
        call!(self.context, lathe_describe_variable(self, &name, parameter));
    }
}
