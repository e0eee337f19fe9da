//! Contexts, options and errors.

use crate::arguments::{text, Argument};
use crate::sys;
use std::ffi::{c_char, CStr};
use std::{fmt, ptr};

/// What the library says of a failure, as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// # Safety
/// The pointer is to text that ends in a NUL.
pub(crate) unsafe fn copy_text(pointer: *const c_char) -> String {
    CStr::from_ptr(pointer).to_string_lossy().into_owned()
}

/// That of the library, as in "1.2.3".
pub fn version() -> String {
    // SAFETY: the text is static.
    unsafe { copy_text(sys::lathe_version()) }
}

/// One of the options that [`Context::set_option`] takes.
#[derive(Clone, Debug)]
pub struct OptionInfo {
    /// As the `lathe` program's flag, without its dash.
    pub name: String,
    /// The choices between spaces, or a word for the value. A switch has none.
    pub values: Option<String>,
    /// A line about it.
    pub help: String,
}

/// All the options.
pub fn options() -> Vec<OptionInfo> {
    let describe = |index| {
        let (mut values, mut help) = (ptr::null(), ptr::null());
        // SAFETY: the texts are static, and only `values` may be null where there is a name.
        unsafe {
            let name = sys::lathe_describe_option(index, &mut values, &mut help);
            (!name.is_null()).then(|| OptionInfo {
                name: copy_text(name),
                values: (!values.is_null()).then(|| copy_text(values)),
                help: copy_text(help),
            })
        }
    };
    (0..).map_while(describe).collect()
}

/// Holds the options, and the memory of the modules and JITs that are made from it.
#[derive(Debug, PartialEq, Eq)]
pub struct Context {
    raw: *mut sys::LatheContext,
}

// SAFETY: every use of the pointer holds the context's lock.
unsafe impl Send for Context {}
unsafe impl Sync for Context {}

pub(crate) struct Guard<'c>(&'c Context);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        // SAFETY: this thread took the lock.
        unsafe { sys::lathe_context_unlock(self.0.raw) }
    }
}

impl Argument for &Context {
    type C = *mut sys::LatheContext;
    fn to_c(self, _: &Context) -> Self::C {
        self.raw
    }
}

impl Context {
    /// One that compiles at `-O2`, to position-independent objects.
    pub fn new() -> Self {
        // SAFETY: it takes nothing.
        let raw = unsafe { sys::lathe_context_create() };
        assert!(!raw.is_null(), "out of memory");
        Self { raw }
    }

    /// The lock is recursive.
    pub(crate) fn lock(&self) -> Guard<'_> {
        // SAFETY: the context is alive.
        unsafe { sys::lathe_context_lock(self.raw) };
        Guard(self)
    }

    /// Keeps other threads, and their first calls, out of the context while `work` runs. So an option that it sets
    /// still holds when it compiles.
    pub fn locked<T>(&self, work: impl FnOnce() -> T) -> T {
        let _guard = self.lock();
        work()
    }

    /// Holds the lock from a call until its error is read. The call gives `None` where it fails.
    pub(crate) fn checked<T>(&self, call: impl FnOnce() -> Option<T>) -> Result<T> {
        let _guard = self.lock();
        call().ok_or_else(|| Error(self.text_from(sys::lathe_error)))
    }

    fn text_from(&self, function: unsafe extern "C" fn(*const sys::LatheContext) -> *const c_char) -> String {
        let _guard = self.lock();
        // SAFETY: the text lasts until the next call, which the lock keeps away.
        unsafe { copy_text(function(self.raw)) }
    }

    /// Names and values are those of the `lathe` program's flags, as in `("O", "0")`. A switch takes "true" or "false".
    pub fn set_option(&self, name: &str, value: &str) -> Result<()> {
        let (name, value) = (text(name), text(value));
        self.checked(|| call!(self, lathe_set_option(self, &name, &value)).then_some(()))
    }

    /// Those of the last compilation, each a line.
    pub fn warnings(&self) -> String {
        self.text_from(sys::lathe_warnings)
    }

    /// What the options `print-after` and `time-passes` gathered in the last compilation.
    pub fn report(&self) -> String {
        self.text_from(sys::lathe_report)
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the context any more.
        unsafe { sys::lathe_context_free(self.raw) }
    }
}
