//! The latch protocol: a scope's owner goes on only when all its threads have ended.
//!
//! A thread is counted before it starts, by the owner or by another that is counted. So
//! once the owner has found the count at zero, it stays there.
//!
//! **Orderings.** Everything is under one lock, which also gives the owner back whatever
//! the threads had borrowed.
//!
//! Loom models: `scope`.

use crate::rt::park::Wait;
use crate::rt::task::{self, BlockerKind, Thread};
use crate::util::shim::Lock;

#[derive(Default)]
pub(crate) struct Latch(Lock<State>);

#[derive(Default)]
struct State {
    running: usize,
    waiting_owner: Option<Thread>,
    /// Whether the owner wants to hear of the next ending, and not only of the last.
    wants_any: bool,
}

impl Latch {
    #[inline]
    pub(crate) fn count_in(&self) {
        self.0.lock().running += 1;
    }

    #[inline]
    pub(crate) fn count_out(&self) {
        let mut state = self.0.lock();
        state.running -= 1;
        if (state.running == 0 || state.wants_any)
            && let Some(owner) = state.waiting_owner.take()
        {
            drop(state);
            owner.wake();
        }
    }

    /// The caller is the owner. It parks once, until a thread ends, unless one that it has started
    /// `is_ending` already.
    #[inline]
    pub(crate) fn wait_for_an_ending(&self, is_ending: impl FnOnce() -> bool) {
        let mut state = self.0.lock();
        if !is_ending() {
            (state.waiting_owner, state.wants_any) = (Some(task::current()), true);
            drop(state);
            Wait::on(BlockerKind::Scope).park();
        }
    }

    /// The caller is the owner. It never gives up, since the threads borrow from it.
    #[inline]
    pub(crate) fn wait(&self) {
        let wait = Wait::on(BlockerKind::Scope);
        let mut state = self.0.lock();
        while state.running > 0 {
            (state.waiting_owner, state.wants_any) = (Some(task::current()), false);
            drop(state);
            wait.park();
            state = self.0.lock();
        }
        state.waiting_owner = None;
    }
}
