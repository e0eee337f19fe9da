//! The crate as its users see it.

use lathe::{Address, Binary, Cast, Context, Float, Module, Position, Predicate};
use std::sync::atomic::{AtomicUsize, Ordering};

type Unary = extern "C" fn(i64) -> i64;

fn adder<'c>(context: &'c Context, name: &str, addend: i64) -> Module<'c> {
    let module = context.module("adder");
    let number = module.int_type(64);
    let function = module.function(name, number.function(&[number]));
    let block = function.block();
    block.ret(Some(block.binary(Binary::Add, function.parameter(0), number.int(addend))));
    module
}

#[test]
fn a_loop_calls_an_imported_helper() -> lathe::Result<()> {
    let context = Context::new();
    let helpers = context.parse("helpers", b"define i64 @square(i64 %x) { %y = mul i64 %x, %x\n ret i64 %y }")?;
    let module = context.module("loop");
    let number = module.int_type(64);
    let function = module.function("f", number.function(&[number]));
    function.add_attribute(Position::Function, "nounwind", None);
    function.locate("loop.src", 1, 1);
    let (entry, body, done) = (function.block(), function.block().named("body"), function.block());
    let (left, sum) = (function.variable(number), function.variable(number));
    sum.describe("sum", 0);
    entry.assign(left, function.parameter(0));
    entry.jump(body);
    let square = body.call(None, module.import(&helpers, "square"), &[body.read(left)]);
    drop(helpers);
    body.assign(sum, body.binary(Binary::Add, body.read(sum), square).set("flags", "nsw"));
    body.assign(left, body.binary(Binary::Sub, body.read(left), number.int(1)));
    body.switch(body.read(left), body, &[(number.zero(), done)]);
    body.set_weights(&[9, 1]);
    done.ret(Some(done.read(sum)));
    assert_eq!(module.find_global("f"), Some(*function));
    assert_eq!(module.find_global("g"), None);
    assert!(module.to_string().contains("add nsw i64"));
    assert!(module.compile()?.starts_with(b"\x7fELF"));
    let jit = context.jit()?;
    jit.add(&module)?;
    assert_eq!(unsafe { jit.function::<Unary>("f")? }(4), 30);
    Ok(())
}

#[test]
fn structs_cross_by_value_to_what_the_resolver_gives() -> lathe::Result<()> {
    #[repr(C)]
    struct Pair(f32, i32);
    extern "C" fn swap(pair: Pair) -> Pair {
        Pair(pair.1 as f32, pair.0 as i32)
    }
    let context = Context::new();
    let module = context.module("pairs");
    let (real, number) = (module.float_type(Float::Float), module.int_type(32));
    let pair = module.struct_type(&[real, number], false).named("Pair", &["a", "b"]);
    let function = module.function("f", module.int_type(64).c_function(&[pair]));
    let block = function.block();
    let swapped = block.call(None, *module.function("swap", pair.c_function(&[pair])), &[function.parameter(0)]);
    let is_seven = block.compare(Predicate::Foeq, block.extract_value(swapped, 0), real.float(7.0));
    let result = block.select(is_seven, block.extract_value(swapped, 1), number.zero());
    block.ret(Some(block.cast(Cast::Sext, result, module.int_type(64))));
    let jit = context.jit_with_resolver(|_, name| Address::new(swap as *mut _).filter(|_| name == "swap"))?;
    jit.add(&module)?;
    unsafe { jit.start(&["program"])? };
    assert_eq!(unsafe { jit.function::<extern "C" fn(Pair) -> i64>("f")? }(Pair(-3.5, 7)), -3);
    Ok(())
}

#[test]
fn a_function_is_made_once_and_then_replaced() -> lathe::Result<()> {
    let makings = AtomicUsize::new(0);
    let context = Context::new();
    let jit = context.jit()?;
    jit.declare_lazy("f", |jit, name| {
        makings.fetch_add(1, Ordering::Relaxed);
        jit.add(&adder(jit.context(), name, 1)).unwrap();
        None
    })?;
    let f = unsafe { jit.function::<Unary>("f")? };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(f(1), 2));
            scope.spawn(|| adder(&context, "other", 0).verify().unwrap());
        }
    });
    assert_eq!(makings.load(Ordering::Relaxed), 1);
    let second = jit.add(&adder(&context, "f", 2))?;
    unsafe { second.link()? };
    assert_eq!(f(1), 3);
    unsafe { second.remove() };
    assert_eq!(f(1), 2);
    Ok(())
}

#[test]
fn a_locked_context_keeps_other_threads_waiting() {
    let context = Context::new();
    std::thread::scope(|scope| {
        context.locked(|| {
            let other = scope.spawn(|| context.set_option("O", "0").unwrap());
            context.set_option("O", "2").unwrap();
            std::thread::sleep(std::time::Duration::from_millis(50));
            assert!(!other.is_finished());
        })
    });
}

#[test]
fn misuse_is_an_error() {
    let context = Context::new();
    assert!(context.set_option("O", "9").unwrap_err().to_string().contains("not a value"));
    assert!(context.open("no such file").unwrap_err().to_string().contains("cannot read"));
    assert!(lathe::options().iter().any(|option| option.name == "mtriple"));
    assert_eq!(lathe::version(), env!("CARGO_PKG_VERSION"));
    let (module, other) = (context.module("m"), context.module("other"));
    let block = module.function("f", module.int_type(8).function(&[])).block();
    block.ret(Some(other.int_type(8).zero()));
    block.negate(module.int_type(0).vector(3).zero());
    assert!(module.verify().unwrap_err().to_string().contains("belongs to another module"));
    assert!(module.to_string().contains("define i8 @f()"));
}

#[test]
#[should_panic(expected = "another context")]
fn contexts_do_not_mix() {
    let (first, second) = (Context::new(), Context::new());
    first.module("a").global("g", second.module("b").int_type(8));
}
