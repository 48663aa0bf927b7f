//! The policy that every task must succeed.

use std::sync::Arc;

use super::{TaskScope, Tasks};
use crate::forward::opaque_debug;
use crate::shim::Lock;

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

/// A claim on a task's result. Return it from the body of [`TaskScope::all`] to get that.
///
/// ```
/// let answer = final_runtime::TaskScope::new().all(|tasks| tasks.spawn(|| "42".parse()));
/// assert_eq!(answer, Ok(42));
/// ```
pub struct Subtask<T>(Arc<Lock<Option<T>>>);

/// A [`Subtask`], or a tuple, array, `Vec` or `Option` of them, to any depth.
///
/// ```
/// let shaped = final_runtime::TaskScope::new().all(|tasks| {
///     let parse = |text: &'static str| tasks.spawn(|| text.parse::<u8>());
///     (parse("1"), vec![parse("2"), parse("3")], None.map(parse))
/// });
/// assert_eq!(shaped, Ok((1, vec![2, 3], None)));
/// ```
pub trait Subtasks {
    /// The same shape, with each subtask's result in its place.
    type Results;

    /// Takes the results.
    ///
    /// # Panics
    /// If a task has not succeeded. [`TaskScope::all`] calls this when all have.
    fn into_results(self) -> Self::Results;
}

impl<T> Subtasks for Subtask<T> {
    type Results = T;
    fn into_results(self) -> T {
        let result = self.0.lock().take();
        result.expect("a subtask has a result only when its own scope has succeeded")
    }
}

impl<S: Subtasks> Subtasks for Vec<S> {
    type Results = Vec<S::Results>;
    fn into_results(self) -> Self::Results {
        self.into_iter().map(S::into_results).collect()
    }
}

impl<S: Subtasks, const N: usize> Subtasks for [S; N] {
    type Results = [S::Results; N];
    fn into_results(self) -> Self::Results {
        self.map(S::into_results)
    }
}

impl<S: Subtasks> Subtasks for Option<S> {
    type Results = Option<S::Results>;
    fn into_results(self) -> Self::Results {
        self.map(S::into_results)
    }
}

impl Subtasks for () {
    type Results = ();
    fn into_results(self) {}
}

/// Implements the trait for a tuple, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Subtasks, $($rest: Subtasks),*> Subtasks for ($first, $($rest),*) {
            type Results = ($first::Results, $($rest::Results),*);
            #[expect(non_snake_case, reason = "each value is named for its type")]
            fn into_results(self) -> Self::Results {
                let ($first, $($rest),*) = self;
                ($first.into_results(), $($rest.into_results()),*)
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);

opaque_debug!(All[E], Subtask[T]);
