//! The JIT.

use crate::arguments::{text, Argument};
use crate::context::copy_text;
use crate::{sys, Context, Module, Result};
use std::ffi::{c_char, c_void, CString};
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex, Weak};

/// That of a function or a variable.
pub type Address = NonNull<c_void>;

type Resolver<'c> = dyn Fn(&Jit<'c>, &str) -> Option<Address> + Send + Sync + 'c;

/// What the library is given as a resolver's data.
struct Callback<'c> {
    resolver: Box<Resolver<'c>>,
    shared: Weak<Shared<'c>>,
}

/// What the library holds pointers to.
#[derive(Default)]
struct Kept<'c> {
    callbacks: Vec<Arc<Callback<'c>>>,
    arguments: Vec<(Vec<CString>, Vec<*mut c_char>)>,
    jit: Option<NonNull<sys::LatheJit>>,
}

struct Shared<'c> {
    context: &'c Context,
    kept: Mutex<Kept<'c>>,
}

// SAFETY: the JIT's pointer is used only under its context's lock, and the arguments are only kept.
unsafe impl Send for Shared<'_> {}
unsafe impl Sync for Shared<'_> {}

/// Compiles modules into this process. Dropping it runs their destructors and frees their code.
pub struct Jit<'c> {
    shared: Arc<Shared<'c>>,
    /// False for the one that a callback is lent.
    is_owner: bool,
}

/// A module in a JIT, or a replaceable function. It stays there until it is removed.
#[derive(Debug)]
pub struct Code<'j> {
    raw: *mut sys::LatheCode,
    context: &'j Context,
}

// SAFETY: the pointer is used only under its context's lock.
unsafe impl Send for Code<'_> {}
unsafe impl Sync for Code<'_> {}

/// A pointer to a compiled function, which borrows its JIT.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'j, F> {
    function: F,
    jit: PhantomData<&'j ()>,
}

impl<F> Deref for Symbol<'_, F> {
    type Target = F;
    fn deref(&self) -> &F {
        &self.function
    }
}

impl Argument for &Jit<'_> {
    type C = *mut sys::LatheJit;
    fn to_c(self, _: &Context) -> Self::C {
        self.shared.kept.lock().unwrap().jit.map_or(ptr::null_mut(), NonNull::as_ptr)
    }
}

/// A panic cannot pass through the library, and aborts.
unsafe extern "C" fn call_back(data: *mut c_void, name: *const c_char) -> *mut c_void {
    let callback = &*data.cast::<Callback<'_>>();
    let jit = callback.shared.upgrade().map(|shared| Jit { shared, is_owner: false });
    jit.and_then(|jit| (callback.resolver)(&jit, &copy_text(name))).map_or(ptr::null_mut(), NonNull::as_ptr)
}

impl Context {
    fn start_jit<'c>(&'c self, resolver: Option<Box<Resolver<'c>>>) -> Result<Jit<'c>> {
        let jit = Jit { shared: Arc::new(Shared { context: self, kept: Mutex::default() }), is_owner: true };
        let (function, data) = jit.keep(resolver);
        let raw = self.checked(|| NonNull::new(call!(self, lathe_jit_create(self, function, data))))?;
        jit.shared.kept.lock().unwrap().jit = Some(raw);
        Ok(jit)
    }

    /// A JIT that seeks symbols in its modules, and then in the process.
    pub fn jit(&self) -> Result<Jit<'_>> {
        self.start_jit(None)
    }

    /// One that asks `resolver` before the process. That may add modules.
    pub fn jit_with_resolver<'c>(
        &'c self,
        resolver: impl Fn(&Jit<'c>, &str) -> Option<Address> + Send + Sync + 'c,
    ) -> Result<Jit<'c>> {
        self.start_jit(Some(Box::new(resolver)))
    }
}

impl<'c> Jit<'c> {
    fn keep(&self, resolver: Option<Box<Resolver<'c>>>) -> (Option<sys::LatheResolver>, *mut c_void) {
        let Some(resolver) = resolver else { return (None, ptr::null_mut()) };
        let callback = Arc::new(Callback { resolver, shared: Arc::downgrade(&self.shared) });
        let data = Arc::as_ptr(&callback).cast_mut().cast();
        self.shared.kept.lock().unwrap().callbacks.push(callback);
        (Some(call_back), data)
    }

    fn adopt(&self, make: impl FnOnce() -> *mut sys::LatheCode) -> Result<Code<'_>> {
        let context = self.context();
        context.checked(|| Some(Code { raw: make(), context }).filter(|code| !code.raw.is_null()))
    }

    /// The one that it was made from.
    pub fn context(&self) -> &'c Context {
        self.shared.context
    }

    /// Compiles the module at the context's present level. None of it runs yet.
    pub fn add(&self, module: &Module<'_>) -> Result<Code<'_>> {
        self.adopt(|| call!(self.context(), lathe_jit_add(self, module)))
    }

    fn declare_with(&self, name: &str, maker: Option<Box<Resolver<'c>>>) -> Result<Code<'_>> {
        let name = text(name);
        let (function, data) = self.keep(maker);
        self.adopt(|| call!(self.context(), lathe_jit_declare(self, &name, function, data)))
    }

    /// Makes a function replaceable. Each later module that defines it gives it a new body as it is linked.
    pub fn declare(&self, name: &str) -> Result<Code<'_>> {
        self.declare_with(name, None)
    }

    /// The same, and a call that finds no body calls `maker`. That adds a module which has one and returns `None`, or
    /// returns a function to take this one call. Otherwise the process aborts.
    pub fn declare_lazy(
        &self,
        name: &str,
        maker: impl Fn(&Jit<'c>, &str) -> Option<Address> + Send + Sync + 'c,
    ) -> Result<Code<'_>> {
        self.declare_with(name, Some(Box::new(maker)))
    }

    /// The address of a function or a variable. Links its module first.
    ///
    /// # Safety
    /// The constructors and destructors of the modules that this links must be sound to run, with what they link to.
    pub unsafe fn lookup(&self, name: &str) -> Result<Address> {
        let name = text(name);
        self.context().checked(|| NonNull::new(call!(self.context(), lathe_jit_lookup(self, &name))))
    }

    /// A function to call.
    ///
    /// # Safety
    /// As for [`Jit::lookup`]. `F` is an `extern "C" fn` of the function's type, and is `unsafe` unless every call is
    /// sound. No copy of it is called once its module is removed, or the JIT is dropped.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<Symbol<'_, F>> {
        assert_eq!(size_of::<F>(), size_of::<Address>(), "a function's type must be a function pointer");
        Ok(Symbol { function: std::mem::transmute_copy(&self.lookup(name)?), jit: PhantomData })
    }

    /// Links all modules as one program, whose constructors are given these arguments.
    ///
    /// # Safety
    /// As for [`Jit::lookup`].
    pub unsafe fn start(&self, arguments: &[&str]) -> Result<()> {
        let count = i32::try_from(arguments.len()).expect("too many arguments");
        let texts: Vec<_> = arguments.iter().map(|argument| text(argument)).collect();
        let mut pointers: Vec<_> = texts.iter().map(|each| each.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect();
        let array = pointers.as_mut_ptr();
        self.shared.kept.lock().unwrap().arguments.push((texts, pointers));
        self.context().checked(|| call!(self.context(), lathe_jit_start(self, count, array)).then_some(()))
    }
}

impl Drop for Jit<'_> {
    fn drop(&mut self) {
        if self.is_owner {
            call!(self.context(), lathe_jit_free(&*self));
        }
    }
}

impl Code<'_> {
    /// Finds the symbols that it needs, and runs its constructors.
    ///
    /// # Safety
    /// As for [`Jit::lookup`]. A new body for a replaceable function must suit all of its callers.
    pub unsafe fn link(&self) -> Result<()> {
        self.context.checked(|| call!(self.context, lathe_jit_link(self.raw)).then_some(()))
    }

    /// Forgets its symbols, and frees it once no other module needs it.
    ///
    /// # Safety
    /// No thread is in its code or is linking it, and no address within it is used again.
    pub unsafe fn remove(self) {
        call!(self.context, lathe_jit_remove(self.raw));
    }
}
