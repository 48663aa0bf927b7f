//! [`Subtask`], and the shapes in which the body of [`TaskScope::all`] can return some.

use std::sync::Arc;

#[cfg(doc)]
use super::TaskScope;
use crate::util::macros::opaque_debug;
use crate::util::shim::Lock;

/// A claim on a task's result. Return it from the body of [`TaskScope::all`] to get that.
///
/// ```
/// let answer = final_runtime::TaskScope::new().all(|tasks| tasks.spawn(|| "42".parse()));
/// assert_eq!(answer, Ok(42));
/// ```
pub struct Subtask<T>(pub(super) Arc<Lock<Option<T>>>);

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

opaque_debug!(Subtask[T]);
