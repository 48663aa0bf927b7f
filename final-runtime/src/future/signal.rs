//! The signal protocol: every wake of a future is followed by a poll.
//!
//! A waker raises a flag and then wakes the thread, which lowers the flag before it
//! polls. The flag is what counts, since a blocking call inside the future may use up
//! the thread's wake-up. While it is raised, further wakes have nothing to add.
//!
//! **Orderings.** Raising releases what the waker wrote, and lowering acquires it. Both
//! are swaps, so that of two wakes that count as one, the poll sees the writes of both.
//!
//! Loom models: `signal`.

use crate::shim::AtomicBool;
use crate::shim::Ordering::{Acquire, Relaxed, Release};
use crate::thread::{self, GaveUp, Thread, Wait};

pub(crate) struct Signal {
    thread: Thread,
    raised: AtomicBool,
}

impl Signal {
    pub(crate) fn for_this_thread() -> Self {
        Self {
            thread: thread::current(),
            raised: AtomicBool::new(false),
        }
    }

    pub(crate) fn raise(&self) {
        if !self.raised.swap(true, Release) {
            self.thread.clone().wake();
        }
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.raised.load(Relaxed)
    }

    /// Waits for the flag, and lowers it. A future that is always being woken still
    /// has to be able to give up, so that is checked first.
    #[inline]
    pub(crate) fn wait(&self, wait: &Wait) -> Result<(), GaveUp> {
        loop {
            wait.check()?;
            if self.raised.swap(false, Acquire) {
                return Ok(());
            }
            wait.park();
        }
    }
}
