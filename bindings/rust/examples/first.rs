//! From nothing to a called function.

use lathe::{Binary, Context};

fn main() -> lathe::Result<()> {
    let context = Context::new();
    let module = context.module("first");
    let number = module.int_type(32);
    let function = module.function("square", number.function(&[number]));
    let body = function.block();
    let x = function.parameter(0);
    body.ret(Some(body.binary(Binary::Mul, x, x)));

    let jit = context.jit()?;
    jit.add(&module)?;
    // SAFETY: this is the function's type, and it only multiplies.
    let square = unsafe { jit.function::<extern "C" fn(i32) -> i32>("square")? };
    println!("12 squared is {}", square(12));
    Ok(())
}
