//! Catching the panics of a user's code.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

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
