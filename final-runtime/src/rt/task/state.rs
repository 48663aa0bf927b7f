//! The park protocol: a virtual thread's state and its permit, in one atomic.
//!
//! ```text
//!                      after_suspend                       begin_pinned_wait
//!        PARKED  <-----------------------  ACTIVE  ----------------------->  PINNED
//!           |      ----------------------->  ^  |                              |
//!           |   borrow, or unpark            |  | unpark                       |
//!           |                   take_permit  |  v                              |
//!           +--------- unpark ----------->  PERMITTED  <-------- unpark -------+
//!                  (and schedule it)                        (and unblock it)
//! ```
//!
//! An unpark that finds `PARKED` goes straight to `ACTIVE`, which saves the thread taking
//! a permit. It takes the lower way only if the thread parks between the unpark's two steps.
//!
//! **Who owns what.** In `ACTIVE`, `PERMITTED` and `PINNED` one party holds the
//! thread's `Runnable`, which is the right to touch its continuation. In `PARKED`
//! nobody does, and whoever moves the thread out of `PARKED` receives it. So the
//! carrier publishes `PARKED` only after the stack has been switched out; an
//! unpark that came in between has left `PERMITTED`, and the publishing fails.
//!
//! **Orderings.** `after_suspend` releases the suspended continuation, and
//! `unpark` and `borrow` acquire it. `unpark` releases what the waker wrote, and
//! `take_permit` acquires it. Both are swaps, so that of two unparks that count as
//! one, the thread still sees the writes of both.
//!
//! A new thread can sit in a queue while a joiner wants to run it too. `claim`
//! picks the one that gets its first `Runnable`.
//!
//! Loom models: `park`.

use crate::util::shim::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::util::shim::{AtomicBool, AtomicU8};

/// Running or waiting for a carrier, with no permit.
const ACTIVE: u8 = 0;
/// Running or waiting for a carrier, and the next park returns at once.
const PERMITTED: u8 = 1;
/// Unmounted until an unpark.
const PARKED: u8 = 2;
/// Waiting for an unpark while it blocks an OS thread: it is pinned, or bound.
const PINNED: u8 = 3;

#[derive(Default)]
pub(crate) struct Lifecycle {
    park: AtomicU8,
    claimed: AtomicBool,
}

/// What the caller of [`Lifecycle::unpark`] must do next.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Action {
    Nothing,
    /// The caller now holds the `Runnable`.
    Schedule,
    Unblock,
}

#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Parking {
    Parked,
    /// An unpark came first, and the thread must run again.
    Permitted,
}

impl Lifecycle {
    /// True for exactly one caller, who may start the thread.
    #[inline]
    pub(crate) fn claim(&self) -> bool {
        !self.is_claimed() && !self.claimed.swap(true, Relaxed)
    }

    #[inline]
    pub(crate) fn is_claimed(&self) -> bool {
        self.claimed.load(Relaxed)
    }

    // ANCHOR: unpark
    #[inline]
    pub(crate) fn unpark(&self) -> Action {
        if self.is_parked()
            && self
                .park
                .compare_exchange(PARKED, ACTIVE, AcqRel, Relaxed)
                .is_ok()
        {
            return Action::Schedule;
        }
        match self.park.swap(PERMITTED, AcqRel) {
            PARKED => Action::Schedule,
            PINNED => Action::Unblock,
            _ => Action::Nothing,
        }
    }
    // ANCHOR_END: unpark

    /// Gives up the `Runnable` of a suspended thread, unless it has a permit.
    #[inline]
    pub(crate) fn after_suspend(&self) -> Parking {
        self.leave_active(PARKED)
    }

    /// The thread must next block its OS thread, unless it has a permit.
    pub(crate) fn begin_pinned_wait(&self) -> Parking {
        self.leave_active(PINNED)
    }

    #[inline]
    fn leave_active(&self, to: u8) -> Parking {
        match self.park.compare_exchange(ACTIVE, to, Release, Relaxed) {
            Ok(_) => Parking::Parked,
            Err(_) => Parking::Permitted,
        }
    }

    /// Ends a park. A permit that this fails to see only ends the next park early.
    #[inline]
    pub(crate) fn resume(&self) {
        if self.park.load(Relaxed) == PERMITTED {
            self.take_permit();
        }
    }

    /// Ends a pinned wait.
    #[inline]
    pub(crate) fn take_permit(&self) {
        self.park.swap(ACTIVE, Acquire);
    }

    /// Takes the `Runnable` of a parked thread without waking it, to look at its
    /// stack. `after_suspend` puts it back.
    pub(crate) fn borrow(&self) -> bool {
        let swapped = self.park.compare_exchange(PARKED, ACTIVE, Acquire, Relaxed);
        swapped.is_ok()
    }

    #[inline]
    pub(crate) fn is_parked(&self) -> bool {
        self.park.load(Relaxed) == PARKED
    }

    pub(crate) fn is_waiting_pinned(&self) -> bool {
        self.park.load(Relaxed) == PINNED
    }
}
