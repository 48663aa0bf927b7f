//! Makes a thread yield when its blocking calls never need to block.
//!
//! No signal interrupts a thread, so one whose socket always has data would keep its carrier, and
//! the watchdog would have to start another. Instead each blocking call looks at the coarse
//! clock, and yields if the thread has been mounted for a whole quantum.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::local::{Suspend, suspend, with_local};
use crate::rt::task;
use crate::time::{CoarseInstant, virtual_clock};

/// How long a thread may stay mounted before a call makes it yield.
#[derive(Clone, Copy)]
pub(crate) struct Quantum(Duration);

impl Quantum {
    /// It is shorter than the watchdog's tick, so that yielding comes before a replacement.
    pub(crate) const NORMAL: Self = Self(Duration::from_micros(500));
    /// An acceptor competes with every connection that it has accepted. On the normal quantum, a
    /// burst of clients would overflow the listen queue.
    pub(crate) const ACCEPT: Self = Self(Duration::from_millis(10));
}

/// A thread advances the coarse clock itself once in this many calls.
pub(super) const CALLS_BETWEEN_READINGS: u32 = 64;

#[derive(Default)]
pub(super) struct Budget {
    mounted_at: Cell<CoarseInstant>,
    calls_left: Cell<u32>,
}

impl Budget {
    /// On virtual time, the thread yields after `calls`, whatever the clock says.
    #[inline]
    pub(super) fn reset(&self, calls: u32) {
        self.mounted_at.set(CoarseInstant::recent());
        self.calls_left.set(calls);
    }

    /// Returns whether the thread should yield.
    #[inline]
    fn spend(&self, quantum: Quantum) -> bool {
        match self.calls_left.get().checked_sub(1) {
            Some(left) => self.calls_left.set(left),
            None if virtual_clock::is_on() => return true,
            None => {
                CoarseInstant::advance(Instant::now());
                self.calls_left.set(CALLS_BETWEEN_READINGS);
            }
        }
        CoarseInstant::recent().0 >= self.mounted_at.get().0 + quantum.0.as_micros() as u64
            && !virtual_clock::is_on()
    }
}

#[inline]
pub(crate) fn spend_budget() {
    spend_budget_within(Quantum::NORMAL);
}

/// Says whether the quantum was over, or gives `None` if the caller is not on a carrier.
#[inline]
pub(crate) fn spend_budget_within(quantum: Quantum) -> Option<bool> {
    let is_over = with_local(|local| local.budget.spend(quantum))?;
    if is_over {
        yield_if_allowed();
    }
    Some(is_over)
}

/// A yield that the thread did not ask for. A future may hold a std lock between its awaits, as
/// under any executor, so a poll is never interrupted. A pinned thread simply goes on.
#[cold]
pub(crate) fn yield_if_allowed() {
    if !task::is_polling() {
        let _ = suspend(Suspend::Yield);
    }
}
