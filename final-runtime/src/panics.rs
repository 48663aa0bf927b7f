//! Catching the panics of a user's code, which may park on its way.

use std::panic::{self, AssertUnwindSafe};

/// Catching a panic lowers a count in a thread-local, in code that can be inlined. So the
/// catch has a function to itself, in which that address is needed once, after any park.
#[inline(never)]
pub(crate) fn catch<R>(code: impl FnOnce() -> R) -> std::thread::Result<R> {
    panic::catch_unwind(AssertUnwindSafe(code))
}

/// Runs code whose panic, once printed, has nobody to go to.
pub(crate) fn contain(code: impl FnOnce()) {
    // Dropping the payload can panic too, and so on without end.
    if let Err(payload) = catch(code) {
        std::mem::forget(catch(|| drop(payload)));
    }
}
