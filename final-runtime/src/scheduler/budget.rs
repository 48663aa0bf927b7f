//! Makes a thread yield when its blocking calls never need to block.
//!
//! There is no time slicing, so a thread whose socket always has data would keep
//! its carrier for ever. Instead each blocking call spends a unit of budget. When
//! the budget is gone the thread reads the clock, and yields if it has been mounted
//! for a whole quantum.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::local::with_local;
use super::{Pause, pause};
use crate::thread::with_mounted;

/// How long a thread may stay mounted before a call makes it yield.
#[derive(Clone, Copy)]
pub(crate) struct Quantum(Duration);

impl Quantum {
    pub(crate) const NORMAL: Self = Self(Duration::from_millis(1));
    /// An acceptor competes with every connection that it has accepted. On the
    /// normal quantum, a burst of clients would overflow the listen queue.
    pub(crate) const ACCEPT: Self = Self(Duration::from_millis(10));
}

/// Most threads park within this many calls, and never read the clock.
const FIRST_GRANT: u32 = 8;
/// Grants double up to this, which makes the clock's cost vanish in a tight loop.
const LARGEST_GRANT: u32 = 128;

pub(super) struct Budget {
    first_grant: Cell<u32>,
    left: Cell<u32>,
    /// When the first grant ran out, and the size of the latest.
    streak: Cell<Option<(Instant, u32)>>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            first_grant: Cell::new(FIRST_GRANT),
            left: Cell::new(0),
            streak: Cell::new(None),
        }
    }
}

impl Budget {
    /// For later mounts. On virtual time, a thread gets no second grant.
    pub(super) fn set_first_grant(&self, calls: u32) {
        self.first_grant.set(calls);
    }

    #[inline]
    pub(super) fn reset(&self) {
        self.left.set(self.first_grant.get());
        self.streak.set(None);
    }

    #[inline]
    fn try_spend(&self) -> bool {
        let left = self.left.get().checked_sub(1);
        left.inspect(|&left| self.left.set(left)).is_some()
    }

    /// Grants more, and says whether the thread should yield first.
    fn renew(&self, quantum: Quantum) -> bool {
        let now = Instant::now();
        let (since, grant) = self.streak.get().unwrap_or((now, FIRST_GRANT / 2));
        let grant = LARGEST_GRANT.min(grant * 2);
        self.streak.set(Some((since, grant)));
        self.left.set(grant);
        now - since >= quantum.0 || crate::virtual_time::is_on()
    }
}

#[inline]
pub(crate) fn spend_budget() {
    spend_budget_within(Quantum::NORMAL);
}

/// Says whether the quantum was over, or gives `None` if this is not a carrier.
#[inline]
pub(crate) fn spend_budget_within(quantum: Quantum) -> Option<bool> {
    Some(!with_local(|local| local.budget.try_spend())? && yield_if_overdue(quantum))
}

#[cold]
#[inline(never)]
fn yield_if_overdue(quantum: Quantum) -> bool {
    let is_overdue = with_local(|local| local.budget.renew(quantum)) == Some(true);
    if is_overdue {
        yield_if_allowed();
    }
    is_overdue
}

/// A yield that the thread did not ask for.
pub(crate) fn yield_if_allowed() {
    // Suspending during a panic is slow, so it is done only when it is needed.
    if !std::thread::panicking() && with_mounted(|me| me.is_polling.load(Relaxed)) == Some(false) {
        // A pinned thread simply goes on.
        let _ = pause(Pause::Overran);
    }
}

/// Polls a future. It may hold a std lock between its awaits, so it is not made to yield.
pub(crate) fn without_budget<R>(poll: impl FnOnce() -> R) -> R {
    /// Only the thread itself uses the flag.
    fn set_polling(polling: bool) -> bool {
        let replace = |flag: &std::sync::atomic::AtomicBool| {
            let before = flag.load(Relaxed);
            flag.store(polling, Relaxed);
            before
        };
        with_mounted(|me| replace(&me.is_polling)) == Some(true)
    }

    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_polling(self.0);
        }
    }

    let _restore = Restore(set_polling(true));
    poll()
}
