//! The policy that every task must succeed.

use std::sync::Arc;

use super::{Subtask, Subtasks, TaskScope, Tasks};
use crate::util::macros::opaque_debug;
use crate::util::shim::Lock;

/// The policy of [`TaskScope::all`], for tasks that fail with an `E`.
///
/// ```
/// use final_runtime::task_scope::{All, TaskScope, Tasks};
///
/// fn check<'scope>(tasks: &'scope Tasks<'scope, '_, All<u8>>) {
///     tasks.spawn(|| Err::<(), _>(7));
/// }
/// assert_eq!(TaskScope::new().all(check), Err(7));
/// ```
pub struct All<E> {
    first_error: Lock<Option<E>>,
}

impl TaskScope {
    /// Runs `body`, and waits for the tasks that it spawns. The first to fail cancels
    /// the others, and the body too.
    ///
    /// The body returns the [`Subtasks`] whose results it wants, and this gives those
    /// results in the same shape.
    ///
    /// ```
    /// let texts = ["1", "2", "3"];
    /// let numbers = final_runtime::TaskScope::new().limit(2).all(|tasks| {
    ///     texts.map(|text| tasks.spawn(move || text.parse::<u8>()))
    /// });
    /// assert_eq!(numbers, Ok([1, 2, 3]));
    /// ```
    ///
    /// # Errors
    /// The first error of any task, wanted or not.
    ///
    /// # Panics
    /// As [`TaskScope`] describes, or if the body returns another scope's subtask before
    /// that has succeeded.
    #[track_caller]
    pub fn all<'env, E, S, F>(self, body: F) -> Result<S::Results, E>
    where
        F: for<'scope> FnOnce(&'scope Tasks<'scope, 'env, All<E>>) -> S,
        S: Subtasks,
    {
        let first_error = Lock::default();
        self.open(("all", All { first_error }), body, |wanted, policy| {
            let first_error = policy.first_error.lock().take();
            first_error.map_or_else(|| Ok(wanted.into_results()), Err)
        })
    }
}

impl<'scope, E: Send> Tasks<'scope, '_, All<E>> {
    /// Starts a task, after waiting for room under the limit.
    ///
    /// # Panics
    /// As [`Scope::spawn`](crate::Scope::spawn) does.
    #[track_caller]
    pub fn spawn<T, F>(&'scope self, task: F) -> Subtask<T>
    where
        F: FnOnce() -> Result<T, E> + Send + 'scope,
        T: Send + 'scope,
    {
        let slot = Arc::new(Lock::default());
        let subtask = Subtask(Arc::clone(&slot));
        self.start(move || match task() {
            Ok(result) => *slot.lock() = Some(result),
            Err(error) => self.settle(&self.policy.first_error, error),
        });
        subtask
    }
}

opaque_debug!(All[E]);
