//! The residents protocol: who lives on a carrier, and whether it takes any more.
//!
//! Others add nobody, but they take migrating threads away, and visit the rest. Two
//! promises rest on that.
//!
//! - What was written before a visit is seen by every thread that the visit misses. So a
//!   shutdown has only to wake those that it finds.
//! - A carrier that takes no more threads hears when its last one has gone. So a spare
//!   that is *drained* does not sleep on.
//!
//! **Orderings.** The lock keeps both. A thread moves in either before the visit or after
//! it. A carrier reads `accepting` and then looks under the lock, and whoever takes a
//! thread away reads `accepting` after that lock: either the carrier sees the thread gone,
//! or the taker sees that it must knock. `count` is a hint, and orders nothing.
//!
//! Loom models: `shutdown`, `spare`.

use crossbeam_utils::CachePadded;
use slab::Slab;

use crate::shim::Ordering::Relaxed;
use crate::shim::{AtomicBool, AtomicUsize, Lock, LockGuard};

/// How many a visit takes out under the lock. The models shrink it, to let threads move
/// in the middle of one.
const CHUNK: usize = if cfg!(loom) { 2 } else { 256 };

/// Every thread that has started or arrived here, and has not ended or left. This keeps a
/// parked thread alive even when nothing else refers to it.
pub(crate) struct Residents<R> {
    slots: Lock<Slab<R>>,
    /// Other carriers read these often, so they have a cache line to themselves.
    summary: CachePadded<Summary>,
}

struct Summary {
    count: AtomicUsize,
    accepting: AtomicBool,
}

impl<R: Clone> Residents<R> {
    pub(crate) fn new() -> Self {
        Self {
            slots: Lock::new(Slab::new()),
            summary: CachePadded::new(Summary {
                count: AtomicUsize::new(0),
                accepting: AtomicBool::new(true),
            }),
        }
    }

    /// Gives the thread's slot.
    #[inline]
    pub(crate) fn insert(&self, resident: R) -> u32 {
        let mut slots = self.slots.lock();
        let slot = slots.insert(resident) as u32;
        self.summary.count.store(slots.len(), Relaxed);
        slot
    }

    #[inline]
    pub(crate) fn remove(&self, slot: u32) {
        let mut slots = self.slots.lock();
        slots.remove(slot as usize);
        self.summary.count.store(slots.len(), Relaxed);
    }

    /// [`Self::remove`], for another carrier. Returns whether that must knock at this one,
    /// which may have been waiting for just this, to exit.
    #[must_use]
    pub(crate) fn take_away(&self, slot: u32) -> bool {
        self.remove(slot);
        !self.is_accepting()
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.summary.count.load(Relaxed)
    }

    /// The residents by slot. Nobody is added or removed through this.
    #[inline]
    pub(crate) fn lock(&self) -> LockGuard<'_, Slab<R>> {
        self.slots.lock()
    }

    /// Visits the residents, holding their lock only briefly.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&R)) {
        let end = self.slots.lock().capacity();
        let mut chunk = Vec::new();
        for first in (0..end).step_by(CHUNK) {
            let slots = self.slots.lock();
            chunk.extend((first..first + CHUNK).filter_map(|slot| slots.get(slot).cloned()));
            drop(slots);
            chunk.drain(..).for_each(|resident| visit(&resident));
        }
    }

    #[inline]
    pub(crate) fn is_accepting(&self) -> bool {
        self.summary.accepting.load(Relaxed)
    }

    /// Returns whether that is a change.
    pub(crate) fn set_accepting(&self, accepting: bool) -> bool {
        self.summary.accepting.swap(accepting, Relaxed) != accepting
    }

    /// Whether there is nobody here, and nobody is to come.
    pub(crate) fn is_drained(&self) -> bool {
        !self.is_accepting() && self.slots.lock().is_empty()
    }
}
