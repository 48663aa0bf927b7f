//! The policy that one success is enough.

use super::{TaskScope, Tasks};
use crate::util::macros::opaque_debug;
use crate::util::shim::Lock;

/// The policy of [`TaskScope::first_success`], for tasks that give a `Result<T, E>`.
///
/// ```
/// use final_runtime::task_scope::{FirstSuccess, TaskScope, Tasks};
///
/// fn ask<'scope>(tasks: &'scope Tasks<'scope, '_, FirstSuccess<u8, ()>>) {
///     tasks.spawn(|| Ok(7));
/// }
/// assert_eq!(TaskScope::new().first_success(ask), Ok(7));
/// ```
pub struct FirstSuccess<T, E> {
    winner: Lock<Option<T>>,
    errors: Lock<Vec<E>>,
}

impl TaskScope {
    /// Runs `body`, and waits for the tasks that it spawns. The first to succeed cancels
    /// the others, and the body too. Later successes are dropped.
    ///
    /// ```
    /// let number = final_runtime::TaskScope::new().first_success(|tasks| {
    ///     for text in ["one", "2", "three"] {
    ///         tasks.spawn(move || text.parse::<u8>());
    ///     }
    /// });
    /// assert_eq!(number, Ok(2));
    /// ```
    ///
    /// # Errors
    /// If none succeeds, each task's error, in the order in which they failed.
    ///
    /// # Panics
    /// As [`TaskScope`] describes.
    #[track_caller]
    pub fn first_success<'env, T, E, F>(self, body: F) -> Result<T, Vec<E>>
    where
        F: for<'scope> FnOnce(&'scope Tasks<'scope, 'env, FirstSuccess<T, E>>),
    {
        let (winner, errors) = Default::default();
        let policy = FirstSuccess { winner, errors };
        self.open(("first success", policy), body, |(), policy| {
            let winner = policy.winner.lock().take();
            winner.ok_or_else(|| std::mem::take(&mut *policy.errors.lock()))
        })
    }
}

impl<'scope, T: Send, E: Send> Tasks<'scope, '_, FirstSuccess<T, E>> {
    /// Starts a task, after waiting for room under the limit.
    ///
    /// # Panics
    /// As [`Scope::spawn`](crate::Scope::spawn) does.
    #[track_caller]
    pub fn spawn(&'scope self, task: impl FnOnce() -> Result<T, E> + Send + 'scope) {
        self.start(move || match task() {
            Ok(result) => self.settle(&self.policy.winner, result),
            Err(error) => self.policy.errors.lock().push(error),
        });
    }
}

opaque_debug!(FirstSuccess[T, E]);
