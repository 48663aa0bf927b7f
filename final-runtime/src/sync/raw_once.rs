//! The once protocol: one thread at a time runs its closure, until one succeeds.
//!
//! ```text
//! Fresh  --begin-->  Running  --end-->  Complete
//!                     ^   |
//!               begin |   | end, after a panic
//!                     |   v
//!                    Poisoned
//! ```
//!
//! Each `end` notifies all the waiters, and each of them checks the phase again.
//!
//! **Orderings.** The phase changes under the lock. `complete` repeats the last phase
//! for readers that take no lock: setting it releases what the runner wrote, and seeing
//! it acquires that.
//!
//! Loom models: `once`.

use crate::rt::park::{Wait, WaitError, WaitQueue, wait_until};
use crate::util::shim::Ordering::{Acquire, Release};
use crate::util::shim::{AtomicBool, Lock, LockGuard};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    Fresh,
    Running,
    Poisoned,
    Complete,
}

#[derive(Default)]
pub(crate) struct RawOnce {
    complete: AtomicBool,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    phase: Phase,
    waiters: WaitQueue,
}

impl RawOnce {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self {
            complete: AtomicBool::new(false),
            state: Lock::new(State {
                phase: Phase::Fresh,
                waiters: WaitQueue::new(),
            }),
        }
    }

    #[inline]
    pub(crate) fn is_complete(&self) -> bool {
        self.complete.load(Acquire)
    }

    /// Waits while another thread runs, and returns the phase that it then finds. The
    /// caller now runs, and must call `end`, if that is `Fresh`, or `Poisoned` with `force`.
    pub(crate) fn begin(&self, force: bool, wait: &Wait) -> Result<Phase, WaitError> {
        let mut state = self.wait_until(|phase| phase != Phase::Running, wait)?;
        let found = state.phase;
        if found == Phase::Fresh || (found == Phase::Poisoned && force) {
            state.phase = Phase::Running;
        }
        Ok(found)
    }

    pub(crate) fn end(&self, phase: Phase) {
        let mut state = self.state.lock();
        state.phase = phase;
        self.complete.store(phase == Phase::Complete, Release);
        state.waiters.wake_all();
    }

    /// Waits for `Complete`, or for `Poisoned` too unless `force`.
    pub(crate) fn wait(&self, force: bool, wait: &Wait) -> Result<Phase, WaitError> {
        let is_over = |phase| phase == Phase::Complete || (phase == Phase::Poisoned && !force);
        Ok(self.wait_until(is_over, wait)?.phase)
    }

    fn wait_until(
        &self,
        is_over: impl Fn(Phase) -> bool,
        wait: &Wait,
    ) -> Result<LockGuard<'_, State>, WaitError> {
        wait_until(
            &self.state,
            |it| &mut it.waiters,
            |it| is_over(it.phase),
            wait,
        )
    }
}
