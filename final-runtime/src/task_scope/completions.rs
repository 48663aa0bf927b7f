//! The policy that leaves each result to the body.

use std::iter;

use super::results::Results;
use super::{TaskScope, Tasks};
use crate::rt::park::{self, Wait};
use crate::rt::scheduler;
use crate::rt::task::{BlockerKind, Cancelled};
use crate::util::macros::opaque_debug;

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
pub struct Completions<T>(Results<T>);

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
        let policy = Completions(Results::new());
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
        let pending = self.policy.0.expect_one();
        self.start(move || pending.complete(task()));
    }

    /// Waits for the next result. Gives `None` if every task so far has ended and its
    /// result has been taken. So a task that calls this never gets `None`.
    pub fn next(&self) -> Option<T> {
        scheduler::spend_budget();
        let next = self.policy.0.next(&Wait::on(BlockerKind::Scope));
        next.expect("there is no deadline")
    }

    /// [`next`](Self::next), as a cancellation point.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes.
    pub fn next_cancellable(&self) -> Result<Option<T>, Cancelled> {
        park::cancellable_variant(BlockerKind::Scope, |wait| self.policy.0.next(wait))
    }

    /// Takes a result if one is there. This call never switches threads.
    pub fn try_next(&self) -> Option<T> {
        self.policy.0.try_next()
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
