//! A thread's state and its permit, in one byte.

use super::sync::atomic::{AtomicU8, Ordering};

// FAULT
const AWAKE: u8 = 0;
/// Awake, and with a permit. A thread that has one is never parked.
const PERMIT: u8 = 1;
const PARKED: u8 = 2;

// END
/// The protocol between a thread, its carrier, and whoever unparks it.
#[derive(Default)]
pub struct Parker(AtomicU8);

impl Parker {
    /// Uses up the permit, and says whether there was one.
    pub fn take_permit(&self) -> bool {
        // HOLE: take the permit
        //| todo!("the byte is {}", self.0.load(Ordering::Relaxed))
        self.0.swap(AWAKE, Ordering::AcqRel) == PERMIT
        // END
    }

    /// Parks the thread, or returns `true` if the carrier must queue it again.
    pub fn after_suspend(&self) -> bool {
        // HOLE: park, unless there is a permit
        let parked = self
            .0
            .compare_exchange(AWAKE, PARKED, Ordering::AcqRel, Ordering::Acquire);
        parked.is_err()
        // END
    }

    /// Leaves the permit, and returns `true` if the caller must queue the thread.
    pub fn unpark(&self) -> bool {
        // HOLE: leave the permit, and wake the thread if it is parked
        self.0.swap(PERMIT, Ordering::AcqRel) == PARKED
        // END
    }
}
