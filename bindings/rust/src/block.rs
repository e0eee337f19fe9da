//! Blocks, and their instructions.

use crate::arguments::{handle, list, make, text};
use crate::{Binary, Cast, Predicate, Type, Value, Variable};

handle!(
    /// A run of instructions. Most of its methods add one at its end.
    Block, LatheBlock
);

impl<'m> Block<'m> {
    /// Names it in the module's text and in errors.
    pub fn named(self, name: &str) -> Self {
        let name = text(name);
        call!(self.context, lathe_name_block(self, &name));
        self
    }

    /// A constant, for an indirect jump.
    pub fn address(self) -> Value<'m> {
        make!(Value, self, lathe_block_address(self))
    }

    /// Gives the variable a value of its type.
    pub fn assign(self, variable: Variable<'_>, value: Value<'_>) {
        call!(self.context, lathe_assign(self, variable, value));
    }

    /// What the variable holds at the present end of the block.
    pub fn read(self, variable: Variable<'_>) -> Value<'m> {
        make!(Value, self, lathe_read(self, variable))
    }

    /// A phi, at the block's start.
    pub fn phi(self, ty: Type<'_>) -> Value<'m> {
        make!(Value, self, lathe_phi(self, ty))
    }

    /// Both operands have one type, which the result has too.
    pub fn binary(self, operation: Binary, left: Value<'_>, right: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_binary(self, operation, left, right))
    }

    /// Gives an integer of one bit, or a vector of them.
    pub fn compare(self, predicate: Predicate, left: Value<'_>, right: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_compare(self, predicate, left, right))
    }

    /// A cast that widens or narrows must change the width.
    pub fn cast(self, cast: Cast, value: Value<'_>, ty: Type<'_>) -> Value<'m> {
        make!(Value, self, lathe_cast(self, cast, value, ty))
    }

    /// Flips the sign of a float.
    pub fn negate(self, value: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_negate(self, value))
    }

    /// Makes an undefined value some fixed one.
    pub fn freeze(self, value: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_freeze(self, value))
    }

    /// The condition has one bit, or one for each lane.
    pub fn select(self, condition: Value<'_>, if_true: Value<'_>, if_false: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_select(self, condition, if_true, if_false))
    }

    /// One member of a struct or an array.
    pub fn extract_value(self, aggregate: Value<'_>, index: u64) -> Value<'m> {
        make!(Value, self, lathe_extract_value(self, aggregate, index))
    }

    /// The aggregate with one member replaced.
    pub fn insert_value(self, aggregate: Value<'_>, member: Value<'_>, index: u64) -> Value<'m> {
        make!(Value, self, lathe_insert_value(self, aggregate, member, index))
    }

    /// One lane of a vector.
    pub fn extract_element(self, vector: Value<'_>, index: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_extract_element(self, vector, index))
    }

    /// The vector with one lane replaced.
    pub fn insert_element(self, vector: Value<'_>, element: Value<'_>, index: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_insert_element(self, vector, element, index))
    }

    /// `mask` is a constant vector of 32-bit integers, which number the lanes of both operands.
    pub fn shuffle(self, first: Value<'_>, second: Value<'_>, mask: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_shuffle(self, first, second, mask))
    }

    /// Without a count, one slot of the function's frame. Otherwise so many, as the block runs.
    pub fn alloca(self, ty: Type<'_>, count: Option<Value<'_>>) -> Value<'m> {
        make!(Value, self, lathe_alloca(self, ty, count))
    }

    /// LLVM's `getelementptr`.
    pub fn element_address(self, ty: Type<'_>, base: Value<'_>, indices: &[Value<'_>]) -> Value<'m> {
        let indices = list(self.context, indices);
        make!(Value, self, lathe_element_address(self, ty, base, &indices, indices.len()))
    }

    /// Aligned as its type is, unless that is set otherwise.
    pub fn load(self, ty: Type<'_>, address: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_load(self, ty, address))
    }

    /// Aligned likewise. The result is only for [`Value::set`].
    pub fn store(self, value: Value<'_>, address: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_store(self, value, address))
    }

    /// Gives a struct of the old value and a bit that says whether it was replaced.
    pub fn compare_exchange(self, address: Value<'_>, expected: Value<'_>, wanted: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_compare_exchange(self, address, expected, wanted))
    }

    /// LLVM's `atomicrmw`, with an operation such as "add". Gives the old value.
    pub fn atomic_update(self, operation: &str, address: Value<'_>, value: Value<'_>) -> Value<'m> {
        let operation = text(operation);
        make!(Value, self, lathe_atomic_update(self, &operation, address, value))
    }

    /// With an ordering such as "acquire".
    pub fn fence(self, ordering: &str) {
        let ordering = text(ordering);
        call!(self.context, lathe_fence(self, &ordering));
    }

    /// Takes the next argument from the `va_list` at that address.
    pub fn va_arg(self, ty: Type<'_>, list: Value<'_>) -> Value<'m> {
        make!(Value, self, lathe_va_arg(self, ty, list))
    }

    /// `ty` is needed unless the callee is a function.
    pub fn call(self, ty: Option<Type<'_>>, callee: Value<'_>, arguments: &[Value<'_>]) -> Value<'m> {
        let arguments = list(self.context, arguments);
        make!(Value, self, lathe_call(self, ty, callee, &arguments, arguments.len()))
    }

    /// The first instruction of a block that an invoke unwinds to.
    pub fn landing_pad(self, is_cleanup: bool, clauses: &[Value<'_>]) -> Value<'m> {
        let clauses = list(self.context, clauses);
        make!(Value, self, lathe_landing_pad(self, is_cleanup, &clauses, clauses.len()))
    }

    /// A call that goes on in `next`, or in `pad` where it unwinds.
    pub fn invoke(
        self,
        ty: Option<Type<'_>>,
        callee: Value<'_>,
        arguments: &[Value<'_>],
        next: Block<'_>,
        pad: Block<'_>,
    ) -> Value<'m> {
        let arguments = list(self.context, arguments);
        make!(Value, self, lathe_invoke(self, ty, callee, &arguments, arguments.len(), next, pad))
    }

    /// Inline assembly that goes on in the first of the blocks, or jumps to another.
    pub fn assembly_goto(
        self,
        ty: Type<'_>,
        assembly: Value<'_>,
        arguments: &[Value<'_>],
        blocks: &[Block<'_>],
    ) -> Value<'m> {
        let arguments = list(self.context, arguments);
        let blocks = list(self.context, blocks);
        make!(Value, self, lathe_assembly_goto(self, ty, assembly, &arguments, arguments.len(), &blocks, blocks.len()))
    }

    /// Goes on in another block.
    pub fn jump(self, to: Block<'_>) {
        call!(self.context, lathe_jump(self, to));
    }

    /// The condition has one bit.
    pub fn branch(self, condition: Value<'_>, if_true: Block<'_>, if_false: Block<'_>) {
        call!(self.context, lathe_branch(self, condition, if_true, if_false));
    }

    /// The address is that of one of the blocks.
    pub fn indirect_jump(self, address: Value<'_>, blocks: &[Block<'_>]) {
        let blocks = list(self.context, blocks);
        call!(self.context, lathe_indirect_jump(self, address, &blocks, blocks.len()));
    }

    /// There is no value in a void function.
    pub fn ret(self, value: Option<Value<'_>>) {
        call!(self.context, lathe_return(self, value));
    }

    /// Goes on unwinding, with what a landing pad gave.
    pub fn resume(self, exception: Value<'_>) {
        call!(self.context, lathe_resume(self, exception));
    }

    /// Control never gets here.
    pub fn unreachable(self) {
        call!(self.context, lathe_unreachable(self));
    }

    /// How often the branch or the switch that ends it takes each way. A switch's default is first.
    pub fn set_weights(self, weights: &[u32]) {
        let weights = weights.to_vec();
        call!(self.context, lathe_set_weights(self, &weights, weights.len()));
    }

    /// The cases are distinct constants of the value's type.
    pub fn switch(self, value: Value<'_>, otherwise: Block<'_>, cases: &[(Value<'_>, Block<'_>)]) {
        let (values, blocks): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
        let (values, blocks) = (list(self.context, &values), list(self.context, &blocks));
        call!(self.context, lathe_switch(self, value, otherwise, &values, &blocks, cases.len()));
    }
}
