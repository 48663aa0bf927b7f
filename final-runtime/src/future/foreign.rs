//! Another executor's waker, which is arbitrary code.

use std::panic::{self, AssertUnwindSafe};
use std::task::Waker;

/// A waker that is safe to wake or drop on a carrier's own stack, where a panic would
/// abort the process. Neither may be done under one of the runtime's locks.
pub(crate) struct ForeignWaker(Option<Waker>);

impl ForeignWaker {
    pub(crate) fn new(waker: &Waker) -> Self {
        Self(Some(waker.clone()))
    }

    pub(crate) fn wake(&self) {
        contain(|| self.0.iter().for_each(Waker::wake_by_ref));
    }
}

impl Drop for ForeignWaker {
    fn drop(&mut self) {
        let waker = self.0.take();
        contain(|| drop(waker));
    }
}

/// Runs a user's code whose panic, once printed, has nobody to go to.
pub(crate) fn contain(code: impl FnOnce()) {
    // Dropping the payload can panic too, and so on without end.
    if let Err(payload) = catching(code) {
        std::mem::forget(catching(|| drop(payload)));
    }
}

/// Catching a panic lowers a count in a thread-local, in code that can be inlined. So each
/// catch round code that may park has a function to itself, in which that address is
/// needed once, after the park.
#[inline(never)]
fn catching(code: impl FnOnce()) -> std::thread::Result<()> {
    panic::catch_unwind(AssertUnwindSafe(code))
}
