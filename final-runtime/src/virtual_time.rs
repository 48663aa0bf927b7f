//! The clock that [`Instant`] reads on the carrier of a [`test::run`](crate::test::run).
//!
//! It belongs to that OS thread, so tests that run side by side have one each.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use crate::time::Instant;

thread_local! {
    static NOW: Cell<Option<Instant>> = const { Cell::new(None) };
    static ON_DEADLOCK: RefCell<Option<Box<dyn FnOnce()>>> = const { RefCell::new(None) };
}

/// Stops the calling OS thread's clock, for good.
pub(crate) fn start(on_deadlock: impl FnOnce() + 'static) {
    NOW.set(Some(Instant::now()));
    ON_DEADLOCK.set(Some(Box::new(on_deadlock)));
}

/// Not inlined, so that no caller keeps the thread-local's address over a switch.
#[inline(never)]
pub(crate) fn now() -> Option<Instant> {
    NOW.get()
}

#[inline]
pub(crate) fn is_on() -> bool {
    now().is_some()
}

#[inline(never)]
pub(crate) fn jump_to(then: Instant) {
    NOW.set(now().map(|now| now.max(then)));
}

/// Stands for blocking the only carrier. No other thread can run meanwhile, so only
/// the timeout can end the wait.
#[cold]
pub(crate) fn hold_carrier(timeout: Option<Duration>) {
    match timeout {
        Some(timeout) => jump_to(Instant::now() + timeout),
        None => deadlock(),
    }
}

/// Reports that nothing can ever run again. The OS thread stays, since its threads may
/// borrow its thread-locals; and it does not unwind, since they may borrow each other's
/// stacks.
#[inline(never)]
pub(crate) fn deadlock() -> ! {
    ON_DEADLOCK.take().into_iter().for_each(|report| report());
    loop {
        std::thread::park();
    }
}
