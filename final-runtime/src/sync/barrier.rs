//! [`Barrier`].

use super::raw_barrier::RawBarrier;
use crate::rt::park::{self, Wait};
use crate::rt::scheduler;
use crate::rt::task::{Blocker, BlockerKind, Cancelled};
use crate::util::macros::opaque_debug;

/// Holds threads until enough have come, like [`std::sync::Barrier`]. It can be used
/// again and again.
///
/// ```
/// use final_runtime as vt;
///
/// let start = vt::sync::Barrier::new(100);
/// let leaders = vt::scope(|scope| {
///     let runners: Vec<_> = (0..100).map(|_| scope.spawn(|| start.wait())).collect();
///     let results = runners.into_iter().map(|runner| runner.join().unwrap());
///     results.filter(|result| result.is_leader()).count()
/// });
/// assert_eq!(leaders, 1);
/// ```
pub struct Barrier {
    raw: RawBarrier,
    parties: usize,
}

impl Barrier {
    /// A barrier that lets threads through `n` at a time.
    #[must_use]
    pub const fn new(n: usize) -> Self {
        Self {
            raw: RawBarrier::new(),
            parties: n,
        }
    }

    /// Waits for the rest of this round's threads.
    pub fn wait(&self) -> BarrierWaitResult {
        scheduler::spend_budget();
        let wait = Wait::on(Blocker::at(BlockerKind::Barrier, self));
        let was_last = self.raw.wait(self.parties, &wait);
        BarrierWaitResult {
            is_leader: was_last.expect("there is no deadline"),
        }
    }

    /// [`wait`](Self::wait), as a cancellation point. A thread that gives up no longer
    /// counts towards the round.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes.
    pub fn wait_cancellable(&self) -> Result<BarrierWaitResult, Cancelled> {
        let blocker = Blocker::at(BlockerKind::Barrier, self);
        let is_leader =
            park::cancellable_variant(blocker, |wait| self.raw.wait(self.parties, wait))?;
        Ok(BarrierWaitResult { is_leader })
    }
}

opaque_debug!(Barrier);

/// What [`Barrier::wait`] returns, like [`std::sync::BarrierWaitResult`].
///
/// ```
/// assert!(final_runtime::sync::Barrier::new(1).wait().is_leader());
/// ```
#[derive(Debug)]
pub struct BarrierWaitResult {
    is_leader: bool,
}

impl BarrierWaitResult {
    /// True for one thread of each round.
    #[must_use]
    pub fn is_leader(&self) -> bool {
        self.is_leader
    }
}
