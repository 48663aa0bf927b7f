//! The policy that leaves each result to the body.

use std::collections::VecDeque;
use std::iter;

use super::{TaskScope, Tasks};
use crate::cancel::{self, Cancelled};
use crate::forward::opaque_debug;
use crate::scheduler;
use crate::shim::Lock;
use crate::thread::{BlockerKind, GaveUp, Wait};
use crate::wait_queue::WaitQueue;

/// The policy of [`TaskScope::in_completion_order`], for tasks that give a `T`.
///
/// ```
/// use final_runtime::task_scope::{Completions, TaskScope, Tasks};
///
/// fn ask<'scope>(tasks: &'scope Tasks<'scope, '_, Completions<u8>>) -> Option<u8> {
///     tasks.spawn(|| 7);
///     tasks.next()
/// }
/// assert_eq!(TaskScope::new().in_completion_order(ask), Some(7));
/// ```
pub struct Completions<T>(Lock<State<T>>);

struct State<T> {
    results: VecDeque<T>,
    /// The tasks that may yet give a result.
    pending: usize,
    readers: WaitQueue,
}

/// Counts a task as pending until it is dropped, whether or not the task ran.
struct Pending<'a, T>(&'a Completions<T>, Option<T>);

impl<T> Pending<'_, T> {
    fn complete(mut self, result: T) {
        self.1 = Some(result);
    }
}

impl<T> Drop for Pending<'_, T> {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.results.extend(self.1.take());
        state.pending -= 1;
        state.readers.notify_all();
    }
}

impl<T> Completions<T> {
    fn next(&self, wait: &Wait) -> Result<Option<T>, GaveUp> {
        let mut state = self.0.lock();
        while state.results.is_empty() && state.pending > 0 {
            wait.check()?;
            let ticket = state.readers.join();
            drop(state);
            wait.park();
            state = self.0.lock();
            state.readers.leave(ticket);
        }
        Ok(state.results.pop_front())
    }
}

impl TaskScope {
    /// Runs `body`, which spawns tasks and reads their results as they come, and then
    /// waits for the tasks that are left. Results that it has not read are dropped then.
    ///
    /// ```
    /// use final_runtime as vt;
    ///
    /// let quorum: Vec<_> = vt::TaskScope::new().in_completion_order(|tasks| {
    ///     (0..5).for_each(|replica| tasks.spawn(move || replica));
    ///     let quorum = tasks.results().take(3).collect();
    ///     tasks.cancel();
    ///     quorum
    /// });
    /// assert_eq!(quorum.len(), 3);
    /// ```
    ///
    /// # Panics
    /// As [`TaskScope`] describes.
    #[track_caller]
    pub fn in_completion_order<'env, T, R, F>(self, body: F) -> R
    where
        F: for<'scope> FnOnce(&'scope Tasks<'scope, 'env, Completions<T>>) -> R,
    {
        let policy = Completions(Lock::new(State {
            results: VecDeque::new(),
            pending: 0,
            readers: WaitQueue::new(),
        }));
        self.open(("completion order", policy), body, |result, _| result)
    }
}

impl<'scope, T: Send> Tasks<'scope, '_, Completions<T>> {
    /// Starts a task, after waiting for room under the limit.
    ///
    /// # Panics
    /// As [`Scope::spawn`](crate::Scope::spawn) does.
    #[track_caller]
    pub fn spawn(&'scope self, task: impl FnOnce() -> T + Send + 'scope) {
        self.policy.0.lock().pending += 1;
        let pending = Pending(&self.policy, None);
        self.start(move || pending.complete(task()));
    }

    /// Waits for the next result. Gives `None` if every task so far has ended and its
    /// result has been taken, which a task that calls this cannot live to see.
    pub fn next(&self) -> Option<T> {
        scheduler::spend_budget();
        let next = self.policy.next(&Wait::on(BlockerKind::Scope));
        next.expect("there is no deadline")
    }

    /// [`next`](Self::next), as a cancellation point.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes.
    pub fn next_cancellable(&self) -> Result<Option<T>, Cancelled> {
        cancel::twin(BlockerKind::Scope, |wait| self.policy.next(wait))
    }

    /// Takes a result if one is there. This call never switches threads.
    pub fn try_next(&self) -> Option<T> {
        self.policy.0.lock().results.pop_front()
    }

    /// Calls [`next`](Self::next) until it gives `None`.
    pub fn results(&self) -> impl Iterator<Item = T> {
        iter::from_fn(|| self.next())
    }

    /// Cancels the tasks, and the rest of the body. Those that have begun still give
    /// their results.
    pub fn cancel(&self) {
        self.token.cancel();
    }
}

opaque_debug!(Completions[T]);
