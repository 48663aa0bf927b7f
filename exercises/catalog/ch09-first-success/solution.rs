//! Racing several attempts at the same thing.

use ch09_context as vt;

/// Runs the attempts together. Returns the first value, or else all the errors.
pub fn first_success<T: Send, E: Send>(
    attempts: Vec<impl FnOnce() -> Result<T, E> + Send>,
) -> Result<T, Vec<E>> {
    // HOLE: race the attempts
    // To a scope, `Err` means only "stop the others, and return this".
    flip(vt::task_scope(|scope| {
        let mut subtasks = Vec::new();
        for attempt in attempts {
            subtasks.push(scope.fork("attempt", || flip(attempt())));
        }
        Ok(subtasks
            .into_iter()
            .filter_map(|subtask| subtask.join().ok())
            .collect())
    }))
    // END
}
// FAULT

fn flip<A, B>(result: Result<A, B>) -> Result<B, A> {
    result.map_or_else(Ok, Err)
}
// END
