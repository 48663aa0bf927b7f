//! The census protocol: counting live threads without a shared counter.
//!
//! Each carrier tallies the threads that were spawned on it and those that ended
//! on it. A runtime may stop when the two totals are equal, and stopping with a
//! thread alive would lose it. The tallies change while they are added up, so the
//! order matters: *every* count of endings is read before *any* count of spawns.
//!
//! **Orderings.** An ending is released and the census acquires it. So for each
//! ending that it counts, it also counts that thread's own spawn and those of its
//! children, which came earlier. Equal totals then mean that each thread it counted
//! has ended, along with all its descendants.
//!
//! Loom models: `census`.

use crate::shim::AtomicU64;
use crate::shim::Ordering::{Acquire, Relaxed, Release};

/// Written by one OS thread at a time, so a load and a store make an increment.
#[derive(Default)]
pub(crate) struct Tally {
    spawned: AtomicU64,
    ended: AtomicU64,
}

#[derive(Clone, Copy)]
pub(crate) struct Census {
    pub(crate) spawned: u64,
    pub(crate) ended: u64,
}

impl Tally {
    /// Comes before the thread is queued.
    #[inline]
    pub(crate) fn count_spawns(&self, count: u64) {
        self.spawned
            .store(self.spawned.load(Relaxed) + count, Relaxed);
    }

    #[inline]
    pub(crate) fn count_endings(&self, count: u64) {
        self.ended.store(self.ended.load(Relaxed) + count, Release);
    }
}

impl Census {
    pub(crate) fn take<'a>(tallies: impl Iterator<Item = &'a Tally> + Clone) -> Self {
        let ended = tallies.clone().map(|tally| tally.ended.load(Acquire)).sum();
        let spawned = tallies.map(|tally| tally.spawned.load(Relaxed)).sum();
        Self { spawned, ended }
    }

    pub(crate) fn live(self) -> u64 {
        self.spawned.wrapping_sub(self.ended)
    }
}
