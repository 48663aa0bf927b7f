//! The live count protocol: counting live threads without a counter that all carriers write.
//!
//! Each worker counts the threads that were spawned on it and those that ended on it. A scheduler
//! may stop when the two totals are equal, and stopping with a thread alive would lose it. The
//! counts change while they are added up, so the order matters: *every* count of endings is read
//! before *any* count of spawns.
//!
//! **Orderings.** An ending is released, and the reader acquires it. So for each ending that it
//! counts, it also counts that thread's own spawn and those of its children, which came earlier.
//! Equal totals then mean that each thread it counted has ended, along with all its descendants.
//!
//! Loom models: `live_count`.

use crate::util::shim::AtomicU64;
use crate::util::shim::Ordering::{Acquire, Relaxed, Release};

#[derive(Default)]
pub(crate) struct Counter {
    spawned: AtomicU64,
    ended: AtomicU64,
}

#[derive(Clone, Copy)]
pub(crate) struct LiveCount {
    pub(crate) spawned: u64,
    pub(crate) ended: u64,
}

impl Counter {
    /// Comes before the thread is queued.
    #[inline]
    pub(crate) fn count_spawn(&self) {
        self.spawned.fetch_add(1, Relaxed);
    }

    #[inline]
    pub(crate) fn count_ending(&self) {
        self.ended.fetch_add(1, Release);
    }
}

impl LiveCount {
    pub(crate) fn sum<'a>(counters: impl Iterator<Item = &'a Counter> + Clone) -> Self {
        let ended = counters
            .clone()
            .map(|counter| counter.ended.load(Acquire))
            .sum();
        let spawned = counters.map(|counter| counter.spawned.load(Relaxed)).sum();
        Self { spawned, ended }
    }

    pub(crate) fn live(self) -> u64 {
        self.spawned.wrapping_sub(self.ended)
    }
}
