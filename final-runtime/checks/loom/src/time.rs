//! Stands in for the library's `time`.

use std::time::Duration;

use crate::rt::task;

/// It passes when the model calls [`Thread::time_out`](task::Thread::time_out) on the thread that
/// reads it.
pub(crate) struct Deadline(Duration);

impl Deadline {
    pub(crate) fn after(duration: Duration) -> Self {
        Self(duration)
    }

    pub(crate) fn remaining(&self) -> Option<Duration> {
        (!task::current().has_timed_out()).then_some(self.0)
    }
}
