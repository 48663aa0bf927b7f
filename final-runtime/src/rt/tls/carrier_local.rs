//! [`CarrierLocal`]: a variable of the OS thread, which its mounted thread can reach too.
//!
//! It is an ordinary thread-local of the carrier. Every block has the same layout, so a mounted
//! thread finds the carrier's copy at a known distance from its own, which stays unused. That
//! distance changes when the thread moves, so no reference to the variable is ever given out.

use std::cell::Cell;
use std::ptr;
use std::thread::LocalKey;

use super::platform;

/// Declares a [`CarrierLocal`]. Its first value is a constant.
macro_rules! carrier_local {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = $first:expr;)*) => {$(
        $(#[$doc])*
        const $name: $crate::rt::tls::CarrierLocal<$type> = {
            thread_local!(static KEY: std::cell::Cell<$type> = const { std::cell::Cell::new($first) });
            // SAFETY: the key has a constant first value.
            unsafe { $crate::rt::tls::CarrierLocal::new(&KEY) }
        };
    )*};
}
pub(crate) use carrier_local;

pub(crate) struct CarrierLocal<T: 'static>(&'static LocalKey<Cell<T>>);

impl<T: Copy> CarrierLocal<T> {
    /// # Safety
    /// `key` is declared with `const`, so that the carrier's copy needs no initialising.
    pub(crate) const unsafe fn new(key: &'static LocalKey<Cell<T>>) -> Self {
        Self(key)
    }

    #[inline]
    fn address(&self) -> *mut T {
        let own = self.0.with(Cell::as_ptr).expose_provenance();
        ptr::with_exposed_provenance_mut(own.wrapping_add_signed(platform::carrier_offset()))
    }

    /// This is safe to call in a signal handler.
    #[inline]
    pub(crate) fn get(&self) -> T {
        // SAFETY: it is the copy of the OS thread that is running this code. A `Copy` value has
        // no destructor, so it lasts as long as that OS thread.
        unsafe { self.address().read() }
    }

    /// Sets the value, and returns the old one.
    #[inline]
    pub(crate) fn replace(&self, value: T) -> T {
        // SAFETY: as in `get`, and no reference to the value exists.
        unsafe { self.address().replace(value) }
    }

    #[inline]
    pub(crate) fn set(&self, value: T) {
        self.replace(value);
    }
}
