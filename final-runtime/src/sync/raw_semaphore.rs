//! The semaphore protocol: a count of permits and a wait queue.
//!
//! A thread that unlocks the state while a permit is free wakes the first waiter, which tries to
//! take the permit when it runs. No permit is ever handed to a thread. So a waiter that gives up
//! has nothing to give back, and it wakes the next waiter as it unlocks the state.
//!
//! A running thread may take a permit first. Once the first waiter has lost more than
//! [`MAX_LOSSES`] times it is *starving*, and the last permit is kept for it.
//!
//! **Orderings.** Everything is under one lock.
//!
//! Loom models: `semaphore`.

use crate::rt::park::{Ticket, Wait, WaitError, WaitQueue};
use crate::util::shim::{Lock, LockGuard};

/// The models shrink it, to reach every path with few steps.
const MAX_LOSSES: u32 = if cfg!(loom) { 0 } else { 4 };

#[derive(Default)]
pub(crate) struct RawSemaphore(Lock<State>);

#[derive(Default)]
struct State {
    permits: usize,
    waiters: WaitQueue,
    starving: bool,
}

impl RawSemaphore {
    #[cfg(not(loom))]
    pub(crate) const fn new(permits: usize) -> Self {
        Self(Lock::new(State {
            permits,
            waiters: WaitQueue::new(),
            starving: false,
        }))
    }

    pub(crate) fn permits(&self) -> usize {
        self.0.lock().permits
    }

    #[inline]
    pub(crate) fn try_acquire(&self) -> bool {
        self.0.lock().take(false)
    }

    /// Waits for a permit, after a `try_acquire` has failed.
    #[cold]
    pub(crate) fn acquire_contended(&self, wait: &Wait) -> Result<(), WaitError> {
        let mut state = self.0.lock();
        let ticket = state.waiters.join();
        let mut losses = 0;
        loop {
            let my_turn = state.is_turn_of(ticket);
            let outcome = if state.take(my_turn) {
                Some(Ok(()))
            } else {
                wait.check().err().map(Err)
            };
            if let Some(outcome) = outcome {
                state.waiters.leave(ticket);
                state.starving &= !my_turn && !state.waiters.is_empty();
                unlock(state);
                return outcome;
            }
            losses += u32::from(my_turn);
            state.starving |= losses > MAX_LOSSES;
            unlock(state);
            wait.park();
            state = self.0.lock();
            state.waiters.clear_pending_wake();
        }
    }

    /// The count stops at `usize::MAX`, which is as good as no limit.
    #[inline]
    pub(crate) fn release(&self, permits: usize) {
        let mut state = self.0.lock();
        state.permits = state.permits.saturating_add(permits);
        unlock(state);
    }
}

impl State {
    fn is_turn_of(&self, ticket: Ticket) -> bool {
        let next = self.waiters.front();
        next.is_some_and(|next| next.0 == ticket)
    }

    #[inline]
    fn take(&mut self, my_turn: bool) -> bool {
        let kept = self.starving && !my_turn;
        let taken = self.permits > usize::from(kept);
        self.permits -= usize::from(taken);
        taken
    }
}

#[inline]
fn unlock(mut state: LockGuard<'_, State>) {
    if state.permits > 0
        && !state.waiters.is_empty()
        && let Some(next) = state.waiters.wake_one()
    {
        drop(state);
        next.wake();
    }
}
