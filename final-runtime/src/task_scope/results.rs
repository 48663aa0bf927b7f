//! The results protocol: a reader gets each task's result, or learns that none is to come.
//!
//! **Orderings.** Everything is under one lock. A task gives its result and stops being
//! pending in one step, so no reader finds it in neither place.
//!
//! Loom models: `scope`.

use std::collections::VecDeque;

use crate::rt::park::{Wait, WaitError, WaitQueue, wait_until};
use crate::util::shim::Lock;

pub(crate) struct Results<T>(Lock<State<T>>);

struct State<T> {
    results: VecDeque<T>,
    /// The tasks that may yet give a result.
    pending: usize,
    readers: WaitQueue,
}

/// Counts a task as pending until it is dropped, whether or not the task ran.
pub(crate) struct Pending<'a, T>(&'a Results<T>, Option<T>);

impl<T> Results<T> {
    pub(crate) fn new() -> Self {
        Self(Lock::new(State {
            results: VecDeque::new(),
            pending: 0,
            readers: WaitQueue::new(),
        }))
    }

    pub(crate) fn expect_one(&self) -> Pending<'_, T> {
        self.0.lock().pending += 1;
        Pending(self, None)
    }

    pub(crate) fn try_next(&self) -> Option<T> {
        self.0.lock().results.pop_front()
    }

    pub(crate) fn next(&self, wait: &Wait) -> Result<Option<T>, WaitError> {
        let is_over = |state: &State<T>| !state.results.is_empty() || state.pending == 0;
        let mut state = wait_until(&self.0, |state| &mut state.readers, is_over, wait)?;
        Ok(state.results.pop_front())
    }
}

impl<T> Pending<'_, T> {
    pub(crate) fn complete(mut self, result: T) {
        self.1 = Some(result);
    }
}

impl<T> Drop for Pending<'_, T> {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        let has_result = self.1.is_some();
        state.results.extend(self.1.take());
        state.pending -= 1;
        if state.pending == 0 {
            state.readers.wake_all();
        } else if has_result && let Some(reader) = state.readers.notify_oldest() {
            reader.wake();
        }
    }
}
