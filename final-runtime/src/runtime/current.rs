//! Which runtime the free functions use.

use std::cell::Cell;
use std::sync::Arc;
use std::{io, ptr};

use super::{Core, Runtime};
use crate::cancel::Flag;
use crate::on_first_use::OnFirstUse;

thread_local! {
    /// Set on a runtime's own OS threads.
    static CURRENT: Cell<*const Arc<Core>> = const { Cell::new(ptr::null()) };
}

/// Runs `body` with `core` as this OS thread's runtime.
pub(super) fn enter(core: &Arc<Core>, body: impl FnOnce()) {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            CURRENT.set(ptr::null());
        }
    }

    CURRENT.set(core);
    let _leave = Leave;
    body();
}

/// Not inlined, so that no caller keeps the thread-local's address over a switch.
#[inline(never)]
fn current() -> *const Arc<Core> {
    CURRENT.get()
}

/// Calls `f` with the caller's runtime, or else the default one.
#[inline]
pub(crate) fn with_current<R>(f: impl FnOnce(&Arc<Core>) -> R) -> io::Result<R> {
    // SAFETY: the pointer is set only while `enter` borrows the `Arc`, and a carrier
    // leaves `enter` only after all its threads have ended.
    match unsafe { current().as_ref() } {
        Some(core) => Ok(f(core)),
        None => Ok(f(&default_runtime()?.handle.core)),
    }
}

/// Calls `f` with the flag of the runtime that this OS thread belongs to, if any.
#[inline]
pub(crate) fn with_shutdown_flag<R>(f: impl FnOnce(&Arc<Flag>) -> R) -> Option<R> {
    // SAFETY: as in `with_current`.
    unsafe { current().as_ref() }.map(|core| f(&core.shutdown))
}

fn default_runtime() -> io::Result<&'static Runtime> {
    static DEFAULT: OnFirstUse<Runtime> = OnFirstUse::new();
    DEFAULT.get_or_start(Runtime::new)
}
