//! Catching the panics of a user's code, which may park on its way.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

/// Catching a panic lowers a count in a thread-local, in code that can be inlined. So the
/// catch has a function to itself, in which that address is needed once, after any park.
#[inline(never)]
pub(crate) fn catch<R>(code: impl FnOnce() -> R) -> std::thread::Result<R> {
    panic::catch_unwind(AssertUnwindSafe(code))
}

/// Runs code whose panic, once printed, has nobody to go to.
pub(crate) fn contain(code: impl FnOnce()) {
    if let Err(payload) = catch(code) {
        discard(payload);
    }
}

/// Dropping a payload can panic too, with another payload, and so on without end. Such a
/// chain is cut short, and its last link forgotten.
#[cold]
fn discard(mut payload: Box<dyn Any + Send>) {
    const LONGEST_CHAIN: u32 = 16;

    for _ in 0..LONGEST_CHAIN {
        match catch(|| drop(payload)) {
            Ok(()) => return,
            Err(next) => payload = next,
        }
    }
    std::mem::forget(payload);
}
