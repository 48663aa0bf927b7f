//! [`TaskScope`]: a scope whose threads succeed, fail and are cancelled as a group.
//!
//! It is a [`scope`](crate::scope) under a [`CancelToken`](crate::CancelToken). Each
//! policy decides when to cancel the token.

mod all;
mod completions;
mod first_success;
mod results;
mod subtask;
mod tasks;

use std::time::Duration;

use crate::time::Instant;
pub use all::All;
pub use completions::Completions;
pub use first_success::FirstSuccess;
pub use subtask::{Subtask, Subtasks};
pub use tasks::Tasks;

/// Runs tasks, each on a virtual thread, that may borrow from the caller and never
/// outlive the call. It corresponds to Java's `StructuredTaskScope`.
///
/// | policy | cancels the rest | gives |
/// |---|---|---|
/// | [`all`](Self::all) | at the first error | every result, or that error |
/// | [`first_success`](Self::first_success) | at the first success | that, or every error |
/// | [`in_completion_order`](Self::in_completion_order) | when told to | each result as it comes |
///
/// Under each of them, a panic in a task or in the body cancels the rest, and goes on in
/// the caller once they have ended. Whatever cancels the caller also reaches the tasks,
/// and the scopes that they open. Like `scope`, it panics on a compact thread.
///
/// ```
/// use final_runtime as vt;
/// use std::time::Duration;
///
/// let (width, height) = ("640", "480");
/// let size = vt::TaskScope::new().timeout(Duration::from_secs(60)).all(|tasks| {
///     (tasks.spawn(|| width.parse::<u32>()), tasks.spawn(|| height.parse::<u16>()))
/// });
/// assert_eq!(size, Ok((640, 480)));
/// ```
///
/// A task cannot borrow what ends before the scope does:
///
/// ```compile_fail,E0373
/// final_runtime::TaskScope::new().in_completion_order(|tasks| {
///     let short_lived = 1;
///     tasks.spawn(|| short_lived + 1);
/// });
/// ```
///
/// Nor can the means to spawn one leave the scope:
///
/// ```compile_fail,E0521
/// let mut escaped = None;
/// final_runtime::TaskScope::new().in_completion_order(|tasks| {
///     tasks.spawn(|| ());
///     escaped = Some(tasks);
/// });
/// ```
///
/// Nor go to a thread that may outlive it:
///
/// ```compile_fail,E0521
/// final_runtime::TaskScope::new().in_completion_order(|tasks| {
///     final_runtime::spawn(move || tasks.spawn(|| ()));
/// });
/// ```
///
/// What a task has borrowed stays borrowed until the scope ends:
///
/// ```compile_fail,E0505
/// let text = String::from("borrowed");
/// final_runtime::TaskScope::new().in_completion_order(|tasks| {
///     tasks.spawn(|| text.len());
///     drop(text);
/// });
/// ```
///
/// And a result cannot refer to the task that made it:
///
/// ```compile_fail,E0515
/// final_runtime::TaskScope::new().first_success(|tasks| {
///     tasks.spawn(|| {
///         let own = String::from("gone");
///         Ok::<_, ()>(own.as_str())
///     });
/// });
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a task scope does nothing until it is run with a policy"]
pub struct TaskScope {
    name: Option<String>,
    limit: Option<usize>,
    timeout: Option<Duration>,
    deadline: Option<Instant>,
}

impl TaskScope {
    /// A scope with no name, no limit and no deadline of its own.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the scope in a [`dump`](crate::dump).
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Lets at most `tasks` be alive at once: `spawn` waits until one has ended. So if
    /// every task is itself in `spawn`, they wait for ever.
    ///
    /// # Panics
    /// If `tasks` is zero.
    #[track_caller]
    pub fn limit(mut self, tasks: usize) -> Self {
        assert!(
            tasks > 0,
            "a task scope with a limit of 0 could run nothing"
        );
        self.limit = Some(tasks);
        self
    }

    /// Runs the body and the tasks under a [`timeout`](crate::timeout), counted from
    /// when the scope opens.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Runs the body and the tasks under a [`deadline`](crate::deadline).
    pub fn deadline(mut self, at: Instant) -> Self {
        self.deadline = Some(at);
        self
    }

    fn within_time<R>(&self, f: impl FnOnce() -> R) -> R {
        let f = || match self.timeout {
            Some(timeout) => crate::timeout(timeout, f),
            None => f(),
        };
        match self.deadline {
            Some(at) => crate::deadline(at, f),
            None => f(),
        }
    }
}
