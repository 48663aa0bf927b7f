//! The run stack protocol: one carrier at a time uses a run stack, and none waits for it.
//!
//! A carrier that finds the stack locked leaves its thread here and goes on to other work. Each
//! unlock hands one such thread back, to be queued again. That thread does not own the lock: it
//! tries again when its turn comes, and its own unlock hands back the next.
//!
//! **Orderings.** Everything is under one mutex, which also orders one user of the stack after
//! another.
//!
//! Loom models: `run_stack`.

use std::collections::VecDeque;

use crate::util::shim::Lock;

pub(crate) struct RunStackLock<W>(Lock<State<W>>);

struct State<W> {
    is_locked: bool,
    waiters: VecDeque<W>,
}

impl<W> RunStackLock<W> {
    pub(crate) fn locked() -> Self {
        let (is_locked, waiters) = (true, VecDeque::new());
        Self(Lock::new(State { is_locked, waiters }))
    }

    #[must_use]
    pub(crate) fn try_lock(&self) -> bool {
        !std::mem::replace(&mut self.0.lock().is_locked, true)
    }

    /// Gives `waiter` back if the caller now has the lock.
    #[must_use]
    pub(crate) fn lock_or_enqueue(&self, waiter: W) -> Option<W> {
        let mut state = self.0.lock();
        if state.is_locked {
            state.waiters.push_back(waiter);
            return None;
        }
        state.is_locked = true;
        Some(waiter)
    }

    /// Gives the waiter that the caller must queue.
    #[must_use]
    pub(crate) fn unlock(&self) -> Option<W> {
        let mut state = self.0.lock();
        state.is_locked = false;
        state.waiters.pop_front()
    }

    pub(crate) fn waiters(&self) -> usize {
        self.0.lock().waiters.len()
    }
}
