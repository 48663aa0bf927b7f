//! The waker of a thread that runs a future: every wake is followed by a poll.
//!
//! It is a [`Permit`] of its own, which the thread takes before each poll but the first.
//! While that is given, further wakes have nothing to add.
//!
//! Loom models: `permit`.

use crate::rt::park::{Wait, WaitError};
use crate::rt::task::{self, Permit, Thread};

pub(crate) struct Signal {
    thread: Thread,
    permit: Permit,
}

impl Signal {
    pub(crate) fn for_this_thread() -> Self {
        Self {
            thread: task::current(),
            permit: Permit::default(),
        }
    }

    pub(crate) fn raise(&self) {
        if self.permit.give() {
            self.thread.clone().wake();
        }
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.permit.is_given()
    }

    /// A future that is always being woken still has to be able to give up, so that is
    /// checked first.
    #[inline]
    pub(crate) fn wait(&self, wait: &Wait) -> Result<(), WaitError> {
        wait.check()?;
        self.permit.take(wait)
    }
}
