//! The park permit, cut down to two flags, with a choice of mistakes. This file is
//! compiled twice: with std's threads and atomics, and with loom's.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};

use super::{AtomicBool, fence, note, thread};
use crate::races::Version;

// ANCHOR: parker
#[derive(Default)]
struct Parker {
    permit: AtomicBool,
    parked: AtomicBool,
}

impl Parker {
    /// Says whether the thread goes on without anyone's help.
    fn park(&self, version: Version) -> bool {
        if note("parker:   reads permit", self.permit.load(Acquire)) {
            return true;
        }
        self.parked.store(true, Release);
        note("parker:   sets parked", true);
        if version == Version::NoSecondLook {
            return false;
        }
        if version != Version::NoFence {
            fence(SeqCst);
        }
        note("parker:   reads permit", self.permit.load(Acquire)) && self.claim()
    }
}
// ANCHOR_END: parker

// ANCHOR: unpark
impl Parker {
    /// Says whether this call woke the thread.
    fn unpark(&self, version: Version) -> bool {
        self.permit.store(true, Release);
        note("unparker: sets permit", true);
        if version != Version::NoFence {
            fence(SeqCst);
        }
        note("unparker: reads parked", self.parked.load(Acquire)) && self.claim()
    }

    fn claim(&self) -> bool {
        self.parked.swap(false, AcqRel)
    }
}
// ANCHOR_END: unpark

// ANCHOR: race
/// Races one park against one unpark, and says whether the wake-up was lost.
pub(crate) fn loses_the_wake_up(version: Version) -> bool {
    let parker = Arc::new(Parker::default());
    let shared = Arc::clone(&parker);
    let unparker = thread::spawn(move || shared.unpark(version));
    let went_on = parker.park(version);
    let was_woken = unparker.join().unwrap();
    !went_on && !was_woken
}
// ANCHOR_END: race
