//! [`StreamGate`]: where threads park while one of them holds the lock of a standard stream.
//!
//! It serves the threads whose wait for std's lock would hold a carrier. It also keeps apart the
//! compact threads of one run stack, which are all the same thread to std's reentrant lock.
//!
//! A thread waits here only for one that *has* std's lock, and never for one that waits for it. So a
//! caller that holds std's lock already is never stopped, and the two locks cannot deadlock.

use std::marker::PhantomData;

use crate::rt::park::{self, Wait, WaitQueue, wait_until};
use crate::rt::scheduler;
use crate::rt::task::{self, Owner};
use crate::util::shim::Lock;

pub(super) struct StreamGate {
    /// It changes only under the lock of `state`.
    holder: Owner,
    state: Lock<State>,
}

struct State {
    depth: usize,
    waiters: WaitQueue,
    /// Whether a waiter has been woken, and nobody has entered since.
    has_woken: bool,
}

/// It must be dropped before std's lock is. It stays on its thread, as that lock does.
pub(super) struct Entered<'a>(&'a StreamGate, PhantomData<*const ()>);

impl StreamGate {
    pub(super) const fn new() -> Self {
        Self {
            holder: Owner::new(),
            state: Lock::new(State {
                depth: 0,
                waiters: WaitQueue::new(),
                has_woken: false,
            }),
        }
    }

    /// Waits for the holder, and then calls `lock_in_std`.
    pub(super) fn enter<L>(&self, lock_in_std: impl FnOnce() -> L) -> (Entered<'_>, L) {
        scheduler::spend_budget();
        // Otherwise a thread that writes in a loop would always come before the one that it woke.
        if self.state.lock().has_woken {
            park::yield_now();
        }
        let caller = task::current_id();
        let is_open = |_: &State| self.holder.get().is_none_or(|holder| holder == caller);
        let wait = Wait::on(self.holder.blocker());
        let open = wait_until(&self.state, |state| &mut state.waiters, is_open, &wait);
        drop(open.expect("the wait has no limit"));

        #[cfg(intercept)]
        let lock = park::PrivateStack::during(lock_in_std);
        #[cfg(not(intercept))]
        let lock = lock_in_std();

        let mut state = self.state.lock();
        self.holder.set(Some(caller));
        (state.depth, state.has_woken) = (state.depth + 1, false);
        (Entered(self, PhantomData), lock)
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.depth -= 1;
        if state.depth > 0 {
            return;
        }
        self.0.holder.set(None);
        let next = state.waiters.notify_oldest();
        state.has_woken = next.is_some();
        drop(state);
        if let Some(next) = next {
            next.wake();
        }
    }
}
