//! [`Runtime::shutdown`].

use std::fmt;
use std::time::Duration;

use crate::diagnostics::{Dump, ThreadInfo};
use crate::rt::io::with_backoff;
use crate::rt::park::Wait;
use crate::rt::task::{self, BlockerKind, TaskRef};
use crate::runtime::Runtime;
use crate::sys::fd::would_block;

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
    /// runtime.spawn(|| vt::sleep_cancellable(Duration::MAX));
    /// assert!(runtime.shutdown(Duration::from_secs(600)).is_clean());
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn shutdown(self, grace: Duration) -> Shutdown {
        let wait = Wait::on(BlockerKind::Join).at_most(Some(grace));
        let scheduler = &self.handle().scheduler;
        task::raise(&scheduler.hook.shutdown);
        // A thread that this misses is added to the registry later, and so will see the flag.
        scheduler.registry.for_each(alert);

        scheduler.close();
        let has_stopped = || scheduler.has_stopped().then_some(());
        // Running out of time is no error: the threads that are left are the answer.
        let _ = with_backoff(&wait, || has_stopped().ok_or_else(would_block));
        let stragglers = self.dump();
        // A dump can miss a thread that is spawned while it is taken.
        let is_clean =
            stragglers.threads.is_empty() && scheduler.workers.shutdown.count().live() == 0;
        Shutdown {
            stragglers,
            is_clean,
        }
    }
}

/// Wakes a thread, so that it sees the shutdown. One that is parked for a blocking call
/// would only park again, and a dump taken meanwhile would not name the call.
fn alert(task: &TaskRef) {
    let held = task.hold();
    let is_waiting = held.is_some() || task.state.is_waiting_pinned();
    if !(is_waiting && BlockerKind::ON_POOL.contains(&task.latest_wait().0.kind)) {
        task.wake();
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
            let names = BlockerKind::ON_POOL.map(BlockerKind::name);
            waiting.is_some_and(|waiting| names.contains(&waiting.on))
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
