//! Builds LLVM IR, and compiles it to an object, to assembly, or into the running process.
//!
//! Each method stands for one function of `<lathe/lathe.h>`, which gives its contract. All are safe but those that run
//! compiled code, or free it.
//!
//! The methods that build a module return no `Result`. The module keeps its first error, and the call that verifies or
//! compiles it returns that. A method panics if a name has a NUL in it, or a handle is of another [`Context`].
//!
//! Threads may share a context and all that was made from it, and their calls take turns. To compile in parallel, give
//! each its own.
//!
//! Nothing outlives what it belongs to:
//!
//! ```compile_fail,E0505
//! let context = lathe::Context::new();
//! let module = context.module("m");
//! let number = module.int_type(32);
//! drop(module);
//! number.zero();
//! ```
#![warn(missing_docs)]

/// Calls the library under the lock of a context. Each argument is turned into its C form by `Argument`.
macro_rules! call {
    ($context:expr, $function:ident($($argument:expr),*)) => {{
        let context: &$crate::Context = $context;
        let _guard = context.lock();
        // SAFETY: each handle is alive and of this context, which is locked, and each array has its own length.
        unsafe { $crate::sys::$function($($crate::arguments::Argument::to_c($argument, context)),*) }
    }};
}

mod arguments;
mod block;
mod constants;
mod context;
mod jit;
mod module;
pub mod sys;
mod value;

pub use block::Block;
pub use constants::{Binary, Cast, Float, Predicate};
pub use context::{options, version, Context, Error, OptionInfo, Result};
pub use jit::{Address, Code, Jit, Symbol};
pub use module::Module;
pub use value::{Function, Position, Type, Value, Variable};
