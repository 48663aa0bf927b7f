//! [`Runtime::shutdown`].

use std::fmt;
use std::time::Duration;

use super::Runtime;
use crate::cancel;
use crate::diagnostics::{Dump, ThreadInfo};
use crate::poller::with_backoff;
use crate::sys::fd::would_block;
use crate::thread::{BlockerKind, RecordRef, Wait};

impl Runtime {
    /// Cancels every thread, waits up to `grace` for them to end, and lists those that
    /// have not, in a [`Dump`]. Threads that are spawned from now on are cancelled from the
    /// start.
    ///
    /// No thread is unwound or freed, since others may have borrowed from it. Stragglers
    /// run on detached, as after a drop, and the carriers exit when the last has ended.
    /// A thread that shuts down its own runtime is one of them.
    ///
    /// ```
    /// use final_runtime as vt;
    /// use std::time::Duration;
    ///
    /// let runtime = vt::Runtime::new()?;
    /// runtime.spawn(|| vt::try_sleep(Duration::MAX));
    /// assert!(runtime.shutdown(Duration::from_secs(600)).is_clean());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn shutdown(self, grace: Duration) -> Shutdown {
        let wait = Wait::on(BlockerKind::Join).at_most(Some(grace));
        let core = &self.handle.core;
        cancel::raise(&core.shutdown);
        // A thread that starts or moves meanwhile becomes a resident under the lock that
        // this takes, and so will see the flag.
        for carrier in core.scheduler.carriers() {
            carrier.for_each_resident(alert);
        }

        core.scheduler.close();
        let has_stopped = || core.scheduler.has_stopped().then_some(());
        // Running out of time is no error: the threads that are left are the answer.
        let _ = with_backoff(&wait, || has_stopped().ok_or_else(would_block));
        let stragglers = self.dump();
        // While threads start and end, a dump can miss one.
        let is_clean = stragglers.threads.is_empty() && self.metrics().live_threads == 0;
        Shutdown {
            stragglers,
            is_clean,
        }
    }
}

/// Wakes a thread, so that it sees the shutdown. One that is parked for a blocking call
/// would only park again, and a dump taken meanwhile would not name the call.
fn alert(record: &RecordRef) {
    let parked_in = record.hold().map(|_held| record.latest_wait().0.kind);
    if parked_in != Some(BlockerKind::Compensator) {
        record.wake();
    }
}

/// What [`Runtime::shutdown`] left running. It displays as a report for a log.
///
/// ```
/// use final_runtime as vt;
///
/// let runtime = vt::Runtime::new()?;
/// let deaf = runtime.spawn(vt::park);
/// let outcome = runtime.shutdown(std::time::Duration::from_millis(5));
/// assert_eq!(outcome.stragglers.threads[0].id, deaf.thread().id());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "threads may have been left running"]
pub struct Shutdown {
    /// The threads that had not ended in time.
    pub stragglers: Dump,
    is_clean: bool,
}

impl Shutdown {
    /// Whether every thread ended.
    pub fn is_clean(&self) -> bool {
        self.is_clean
    }

    /// The stragglers that wait for a job on the compensator pool. Every job has such a
    /// thread, whose wait has the place of the call as its target.
    pub fn blocking_calls(&self) -> impl Iterator<Item = &ThreadInfo> {
        self.stragglers.threads.iter().filter(|thread| {
            let waiting = thread.waiting.as_ref();
            waiting.is_some_and(|waiting| waiting.on == BlockerKind::Compensator.name())
        })
    }
}

impl fmt::Display for Shutdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return f.write_str("every virtual thread has ended");
        }
        for thread in self.blocking_calls() {
            writeln!(f, "a blocking call has not returned: {thread}")?;
        }
        write!(f, "still running after the shutdown, {}", self.stragglers)
    }
}
