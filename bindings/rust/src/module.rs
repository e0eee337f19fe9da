//! Modules.

use crate::arguments::{list, make, text, Argument};
use crate::context::copy_text;
use crate::{sys, Context, Error, Float, Function, Result, Type, Value};
use std::ffi::CString;
use std::path::Path;
use std::{fmt, fs, slice};

/// Functions and variables, either built by calls or read from LLVM's bitcode or text.
///
/// One that was built is displayed as LLVM's text, even where it is unfinished.
#[derive(Debug)]
pub struct Module<'c> {
    raw: *mut sys::LatheModule,
    context: &'c Context,
}

// SAFETY: the pointer is used only under its context's lock.
unsafe impl Send for Module<'_> {}
unsafe impl Sync for Module<'_> {}

impl Argument for &Module<'_> {
    type C = *mut sys::LatheModule;
    fn to_c(self, context: &Context) -> Self::C {
        assert!(self.context == context, "a module belongs to another context");
        self.raw
    }
}

impl Context {
    fn adopt(&self, make: impl FnOnce() -> *mut sys::LatheModule) -> Result<Module<'_>> {
        let raw = self.checked(|| Some(make()).filter(|raw| !raw.is_null()))?;
        Ok(Module { raw, context: self })
    }

    /// An empty module, to be built. The name is for messages.
    pub fn module(&self, name: &str) -> Module<'_> {
        let name = text(name);
        self.adopt(|| call!(self, lathe_module_create(self, &name))).expect("out of memory")
    }

    /// Reads and verifies bitcode or text.
    pub fn parse(&self, name: &str, source: &[u8]) -> Result<Module<'_>> {
        let name = text(name);
        self.adopt(|| call!(self, lathe_module_parse(self, &name, source, source.len())))
    }

    /// Only copies the bitcode or text. Its faults are found when it is used.
    pub fn load(&self, name: &str, source: &[u8]) -> Result<Module<'_>> {
        let name = text(name);
        self.adopt(|| call!(self, lathe_module_load(self, &name, source, source.len())))
    }

    /// The same from a file. That is copied and not mapped, so it may change.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Module<'_>> {
        let name = path.as_ref().to_string_lossy();
        let source = fs::read(&path).map_err(|error| Error(format!("{name}: error: cannot read the file: {error}")))?;
        self.load(&name, &source)
    }
}

impl Module<'_> {
    /// Checks types, operands and dominance.
    pub fn verify(&self) -> Result<()> {
        self.context.checked(|| call!(self.context, lathe_verify(self)).then_some(()))
    }

    /// An object or assembly text, as the options say.
    pub fn compile(&self) -> Result<Vec<u8>> {
        self.context.checked(|| {
            let mut size = 0;
            let place: *mut usize = &mut size;
            let bytes = call!(self.context, lathe_compile(self, place));
            // SAFETY: the bytes last until the next compilation, which the lock keeps away.
            (!bytes.is_null()).then(|| unsafe { slice::from_raw_parts(bytes.cast(), size) }.to_vec())
        })
    }

    /// The same into a file, which appears whole or not at all.
    pub fn compile_to_file(&self, path: impl AsRef<Path>) -> Result<()> {
        let path =
            CString::new(path.as_ref().as_os_str().as_encoded_bytes()).map_err(|error| Error(error.to_string()))?;
        self.context.checked(|| call!(self.context, lathe_compile_to_file(self, &path)).then_some(()))
    }

    /// A declaration, until it gets a block. With an empty name it is private.
    pub fn function(&self, name: &str, ty: Type<'_>) -> Function<'_> {
        let name = text(name);
        Function(make!(Value, self, lathe_function(self, &name, ty)))
    }

    /// A function, a variable or an alias, by its name.
    pub fn find_global(&self, name: &str) -> Option<Value<'_>> {
        let name = text(name);
        Some(make!(Value, self, lathe_find_global(self, &name))).filter(|value| !value.raw.is_null())
    }

    /// Only for a function's result.
    pub fn void_type(&self) -> Type<'_> {
        make!(Type, self, lathe_void_type(self))
    }

    /// An integer without a sign.
    pub fn int_type(&self, bits: u32) -> Type<'_> {
        make!(Type, self, lathe_int_type(self, bits))
    }

    /// The integer type, with a sign for debuggers and for C's functions.
    pub fn c_int_type(&self, bits: u32, is_signed: bool) -> Type<'_> {
        make!(Type, self, lathe_c_int_type(self, bits, is_signed))
    }

    /// A floating-point type.
    pub fn float_type(&self, format: Float) -> Type<'_> {
        make!(Type, self, lathe_float_type(self, format))
    }

    /// The one type of all pointers.
    pub fn pointer_type(&self) -> Type<'_> {
        make!(Type, self, lathe_pointer_type(self))
    }

    /// Laid out as the target's C lays it out, or packed without padding.
    pub fn struct_type(&self, fields: &[Type<'_>], is_packed: bool) -> Type<'_> {
        let fields = list(self.context, fields);
        make!(Type, self, lathe_struct_type(self, &fields, fields.len(), is_packed))
    }

    /// The address of a private, constant copy of the text, with a NUL.
    pub fn string(&self, contents: &str) -> Value<'_> {
        let contents = text(contents);
        make!(Value, self, lathe_string(self, &contents))
    }

    /// Inline assembly in LLVM's syntax, which can only be called.
    pub fn assembly(&self, code: &str, constraints: &str) -> Value<'_> {
        let code = text(code);
        let constraints = text(constraints);
        make!(Value, self, lathe_assembly(self, &code, &constraints))
    }

    /// A variable. It is a declaration, until it gets an initializer.
    pub fn global(&self, name: &str, ty: Type<'_>) -> Value<'_> {
        let name = text(name);
        make!(Value, self, lathe_global(self, &name, ty))
    }

    /// Another name for a constant address within a global.
    pub fn alias(&self, name: &str, address: Value<'_>) -> Value<'_> {
        let name = text(name);
        make!(Value, self, lathe_alias(self, &name, address))
    }

    /// A function or a variable of a module that was read. Calls of a function can be inlined.
    pub fn import(&self, helpers: &Module<'_>, name: &str) -> Value<'_> {
        let name = text(name);
        make!(Value, self, lathe_import(self, helpers, &name))
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let printed = self.context.checked(|| {
            let pointer = call!(self.context, lathe_print(self));
            // SAFETY: the text lasts until the next call, which the lock keeps away.
            (!pointer.is_null()).then(|| unsafe { copy_text(pointer) })
        });
        formatter.write_str(&printed.unwrap_or_else(|error| format!("; {error}\n")))
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        call!(self.context, lathe_module_free(&*self));
    }
}
