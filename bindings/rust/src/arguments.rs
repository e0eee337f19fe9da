//! The C forms of arguments.

use crate::{sys, Binary, Cast, Context, Float, Predicate};
use std::ffi::{c_char, c_void, CString};

/// What `call!` can pass. A pointer that it gives is good while the argument is borrowed.
pub(crate) trait Argument {
    type C;
    fn to_c(self, context: &Context) -> Self::C;
}

macro_rules! as_they_are {
    ($($plain:ty),*) => {$(
        impl Argument for $plain {
            type C = Self;
            fn to_c(self, _: &Context) -> Self {
                self
            }
        }
    )*};
}

as_they_are!(bool, i32, u32, i64, u64, usize, f64, Binary, Cast, Float, Predicate);
as_they_are!(*mut c_void, *mut usize, *mut *mut c_char, *mut sys::LatheCode, Option<sys::LatheResolver>);

pub(crate) fn text(text: &str) -> CString {
    CString::new(text).expect("a text for lathe has a NUL in it")
}

impl Argument for &CString {
    type C = *const c_char;
    fn to_c(self, _: &Context) -> Self::C {
        self.as_ptr()
    }
}

impl Argument for &[u8] {
    type C = *const c_void;
    fn to_c(self, _: &Context) -> Self::C {
        self.as_ptr().cast()
    }
}

impl<T> Argument for &Vec<T> {
    type C = *const T;
    fn to_c(self, _: &Context) -> Self::C {
        self.as_ptr()
    }
}

/// The C forms of several handles.
pub(crate) fn list<T: Argument + Copy>(context: &Context, handles: &[T]) -> Vec<T::C> {
    handles.iter().map(|handle| handle.to_c(context)).collect()
}

/// Declares a handle to a part of a module. Its pointer is null where making it failed, which the library allows.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $raw:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name<'m> {
            pub(crate) raw: *mut $crate::sys::$raw,
            pub(crate) context: &'m $crate::Context,
        }

        // SAFETY: the pointer is used only under its context's lock.
        unsafe impl Send for $name<'_> {}
        unsafe impl Sync for $name<'_> {}

        impl $crate::arguments::Argument for $name<'_> {
            type C = *mut $crate::sys::$raw;
            fn to_c(self, context: &$crate::Context) -> Self::C {
                assert!(self.context == context, "a handle belongs to another context");
                self.raw
            }
        }

        impl $crate::arguments::Argument for Option<$name<'_>> {
            type C = *mut $crate::sys::$raw;
            fn to_c(self, context: &$crate::Context) -> Self::C {
                self.map_or(std::ptr::null_mut(), |handle| handle.to_c(context))
            }
        }
    };
}
pub(crate) use handle;

/// Calls the library, and gives its result as a handle of that kind, in the context of `$owner`.
macro_rules! make {
    ($kind:ident, $owner:expr, $function:ident($($argument:expr),*)) => {
        $kind { raw: call!($owner.context, $function($($argument),*)), context: $owner.context }
    };
}
pub(crate) use make;
