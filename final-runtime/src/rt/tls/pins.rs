//! What keeps the mounted thread on its carrier.
//!
//! A pinned thread cannot unmount, so the counts can belong to the carrier.

use super::carrier_local;
use crate::util::critical;

#[derive(Clone, Copy, PartialEq)]
struct Counts {
    /// The [`Pin`]s that are alive.
    guards: u32,
    /// The C locks that are held. They are counted apart, so that unlocking one which another
    /// thread locked cannot cancel a guard.
    c_locks: u32,
}

const NONE: Counts = Counts {
    guards: 0,
    c_locks: 0,
};

carrier_local! {
    static COUNTS: Counts = NONE;
}

#[inline]
fn update(change: impl FnOnce(&mut Counts)) {
    let mut counts = COUNTS.get();
    change(&mut counts);
    COUNTS.set(counts);
}

#[inline]
pub(crate) fn is_pinned() -> bool {
    COUNTS.get() != NONE || critical::is_inside() || super::platform::holds_loader_lock()
}

/// Pins the calling thread until it is dropped, on that same thread.
pub(crate) struct Pin(std::marker::PhantomData<*const ()>);

impl Pin {
    #[inline]
    pub(crate) fn new() -> Self {
        update(|counts| counts.guards = counts.guards.strict_add(1));
        Self(std::marker::PhantomData)
    }
}

impl Drop for Pin {
    #[inline]
    fn drop(&mut self) {
        update(|counts| counts.guards -= 1);
    }
}

#[cfg(tls_blocks)]
#[inline]
pub(crate) fn count_c_lock() {
    update(|counts| counts.c_locks = counts.c_locks.saturating_add(1));
}

#[cfg(tls_blocks)]
#[inline]
pub(crate) fn count_c_unlock() {
    update(|counts| counts.c_locks = counts.c_locks.saturating_sub(1));
}
