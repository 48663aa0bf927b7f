//! What keeps the mounted thread on its carrier.
//!
//! A pinned thread cannot unmount, so the counts can belong to the carrier.

use std::ptr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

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
    static SHOWN: *const Shown = ptr::null();
}

/// What pins a carrier's thread, in a place where the watchdog can read it. It orders nothing.
#[derive(Default)]
pub(crate) struct Shown(AtomicU8);

impl Shown {
    const GUARD: u8 = 1;
    const C_LOCK: u8 = 2;

    /// Follows the counts of the calling OS thread while `f` runs.
    pub(crate) fn during<T>(&self, f: impl FnOnce() -> T) -> T {
        struct Restore(*const Shown);
        impl Drop for Restore {
            fn drop(&mut self) {
                SHOWN.set(self.0);
            }
        }
        let _restore = Restore(SHOWN.replace(self));
        f()
    }

    pub(crate) fn has_guard(&self) -> bool {
        self.0.load(Relaxed) & Self::GUARD != 0
    }

    pub(crate) fn has_c_lock(&self) -> bool {
        self.0.load(Relaxed) & Self::C_LOCK != 0
    }
}

#[inline]
fn update(change: impl FnOnce(&mut Counts)) {
    let mut counts = COUNTS.get();
    change(&mut counts);
    COUNTS.set(counts);
    // SAFETY: the pointer is set only while `Shown::during` borrows its target.
    if let Some(shown) = unsafe { SHOWN.get().as_ref() } {
        let guard = u8::from(counts.guards > 0) * Shown::GUARD;
        let c_lock = u8::from(counts.c_locks > 0) * Shown::C_LOCK;
        shown.0.store(guard | c_lock, Relaxed);
    }
}

#[inline]
pub(crate) fn is_pinned() -> bool {
    COUNTS.get() != NONE || critical::is_inside() || super::platform::holds_loader_lock()
}

pub(crate) fn holds_c_lock() -> bool {
    COUNTS.get().c_locks > 0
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
