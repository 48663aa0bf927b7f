//! What every replacement of a libc function needs.

// ANCHOR: imports
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::carrier::is_in_body;
// ANCHOR_END: imports

// ANCHOR: symbol
/// A function of libc that we replace, whose type is `F`.
pub struct Symbol<F> {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
    signature: std::marker::PhantomData<F>,
}

impl<F: Copy> Symbol<F> {
    /// # Safety
    /// `F` is the type of a pointer to libc's function of this name.
    pub const unsafe fn new(name: &'static CStr) -> Self {
        let address = AtomicPtr::new(std::ptr::null_mut());
        Self { name, address, signature: std::marker::PhantomData }
    }

    /// libc's own definition. Threads that race to find it all find the same address.
    pub fn real(&self) -> F {
        let mut address = self.address.load(Relaxed);
        if address.is_null() {
            // SAFETY: the name is a C string.
            address = unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) };
            assert!(!address.is_null(), "libc has no {:?}", self.name);
            self.address.store(address, Relaxed);
        }
        // SAFETY: the caller of `new` promised this type.
        unsafe { std::mem::transmute_copy(&address) }
    }
}
// ANCHOR_END: symbol

// ANCHOR: is_intercepted
thread_local!(static DIRECT: Cell<bool> = const { Cell::new(false) });

/// Whether the caller is a virtual thread, whose waits are for the runtime to make.
pub fn is_intercepted() -> bool {
    is_in_body() && !DIRECT.get()
}

/// Calls `f`, whose waits in libc go straight to libc. `f` does not panic.
pub(crate) fn directly<R>(f: impl FnOnce() -> R) -> R {
    let previous = DIRECT.replace(true);
    let result = f();
    DIRECT.set(previous);
    result
}

/// Fails as a C function does: it sets `errno`, and returns -1.
pub fn fail<T: From<i8>>(errno: c_int) -> T {
    // SAFETY: the address is that of the caller's `errno`.
    unsafe { *libc::__errno_location() = errno };
    T::from(-1)
}
// ANCHOR_END: is_intercepted

// ANCHOR: keeping_permit
/// Makes a wait that the caller knows nothing of. It may use up a permit that was meant
/// for the caller's next `park`, so it leaves one behind.
pub fn keeping_permit<R>(wait: impl FnOnce() -> R) -> R {
    let result = wait();
    _ = crate::current().lifecycle().unpark(); // A running thread needs no queue.
    result
}
// ANCHOR_END: keeping_permit
