//! [`StreamGate`]: where threads park while one of them holds the lock of a standard stream.
//!
//! It serves the threads whose wait for std's lock would hold a carrier. It also keeps apart the
//! compact threads of one run stack, which are all the same thread to std's reentrant lock.
//!
//! A thread waits here without a limit only for one that *has* std's lock, and never for one that
//! waits for it. So a caller that holds std's lock already gets through, and the two locks cannot
//! deadlock.

use std::marker::PhantomData;
use std::time::Duration;

use crate::rt::park::{self, Wait, WaitQueue, wait_until};
use crate::rt::scheduler;
use crate::rt::task::{self, Owner, ThreadId};
use crate::time::{Instant, virtual_clock};
use crate::util::shim::{Lock, LockGuard};

/// How long an [`Attempt`] keeps other threads back.
const PATIENCE: Duration = Duration::from_millis(100);

pub(super) struct StreamGate {
    /// It changes only under the lock of `state`.
    holder: Owner,
    state: Lock<State>,
}

struct State {
    depth: usize,
    /// The holder's run of `test::run`, if it has one.
    run: Option<usize>,
    attempt: Option<Attempt>,
    waiters: WaitQueue,
    /// Whether a waiter has been woken, and nobody has entered since.
    has_woken: bool,
}

/// A thread has passed the gate, and is taking std's lock. Without interception, a second one
/// could lose to it, and block a carrier for as long as the first keeps the lock.
#[derive(Clone, Copy, PartialEq)]
struct Attempt {
    thread: ThreadId,
    deadline: Instant,
}

/// It must be dropped before std's lock is. It stays on its thread, as that lock does.
pub(super) struct Entered<'a>(&'a StreamGate, PhantomData<*const ()>);

impl StreamGate {
    pub(super) const fn new() -> Self {
        Self {
            holder: Owner::new(),
            state: Lock::new(State {
                depth: 0,
                run: None,
                attempt: None,
                waiters: WaitQueue::new(),
                has_woken: false,
            }),
        }
    }

    /// Calls `lock_in_std`, and makes the caller the holder. If it `parks`, it first waits here for
    /// the earlier holder.
    pub(super) fn enter<L>(
        &self,
        parks: bool,
        lock_in_std: impl FnOnce() -> L,
    ) -> (Entered<'_>, L) {
        let (caller, run) = (task::current_id(), virtual_clock::run_id());
        let mut state = match parks {
            true => self.wait_for_turn(caller, run),
            false => self.state.lock(),
        };
        if cfg!(not(intercept)) && run.is_none() {
            state.attempt.get_or_insert_with(|| Attempt {
                thread: caller,
                deadline: Instant::now() + PATIENCE,
            });
        }
        drop(state);

        #[cfg(intercept)]
        let lock = park::PrivateStack::during(lock_in_std);
        #[cfg(not(intercept))]
        let lock = lock_in_std();

        let mut state = self.state.lock();
        // A pinned compact thread gets std's lock while another of its run stack is the holder.
        if state.depth == 0 {
            self.holder.set(Some(caller));
            state.run = run;
        }
        state.attempt.take_if(|attempt| attempt.thread == caller);
        (state.depth, state.has_woken) = (state.depth + 1, false);
        (Entered(self, PhantomData), lock)
    }

    fn wait_for_turn(&self, caller: ThreadId, run: Option<usize>) -> LockGuard<'_, State> {
        scheduler::spend_budget();
        // Otherwise a thread that writes in a loop would always come before the one that it woke.
        if run.is_none() && self.state.lock().has_woken {
            park::yield_now();
        }
        // A run cannot park for a thread outside it, so such a wait is left to std's lock.
        let is_open = |state: &State| {
            self.holder.get().is_none_or(|holder| holder == caller)
                || run.is_some() && state.run != run
        };
        loop {
            let mut wait = Wait::on(self.holder.blocker());
            let state = wait_until(&self.state, |state| &mut state.waiters, is_open, &wait)
                .expect("the wait has no limit");
            let is_ahead = |attempt: &Attempt| {
                run.is_none() && state.depth == 0 && Instant::now() < attempt.deadline
            };
            let Some(attempt) = state.attempt.filter(is_ahead) else {
                return state;
            };
            drop(state);
            wait.deadline = Some(attempt.deadline);
            let has_ended = |state: &State| state.attempt != Some(attempt);
            drop(wait_until(
                &self.state,
                |it| &mut it.waiters,
                has_ended,
                &wait,
            ));
        }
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
