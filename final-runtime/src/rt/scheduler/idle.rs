//! The idle protocol: work that can be stolen never waits while a carrier sleeps.
//!
//! A carrier is *busy*, *searching* for work, or *asleep*.
//!
//! ```text
//!         start_searching              sleep_unless
//!  busy  <===============>  searching  <==========>  asleep
//!          stop_searching                work_added, or it wakes by itself
//! ```
//!
//! Waking a carrier is a system call, so new work wakes one only if none is
//! searching. That gives searchers two duties. One that goes to sleep looks at the
//! queues once more *after* it has stopped counting as a searcher. And the last one
//! to turn busy wakes a sleeper if work is left.
//!
//! **Orderings.** The spawner writes a queue and then reads the counts; the
//! searcher writes the counts and then reads the queues. With a `SeqCst` fence
//! between the write and the read on both sides, one of them sees the other's
//! write. Without either fence, both can miss, and the work sits while all sleep.
//!
//! A searcher may also move work to its own queues, which nobody announces. If it is not the last
//! to stop searching, it relies on the last to see that work. So it releases as it lowers the
//! count, and the last one's fence acquires that.
//!
//! Loom models: `idle`, `next_task`.

use crate::util::shim::Ordering::{Relaxed, Release, SeqCst};
use crate::util::shim::{AtomicUsize, Lock, fence};

/// `C` identifies a carrier. Where a method returns one, the caller interrupts its sleep.
/// It counts as searching already.
pub(crate) struct Idle<C> {
    searching: AtomicUsize,
    /// The length of `sleepers`, for reading without the lock.
    asleep: AtomicUsize,
    sleepers: Lock<Vec<C>>,
}

impl<C> Default for Idle<C> {
    fn default() -> Self {
        Self {
            searching: AtomicUsize::new(0),
            asleep: AtomicUsize::new(0),
            sleepers: Lock::new(Vec::new()),
        }
    }
}

impl<C: Clone + PartialEq> Idle<C> {
    #[inline]
    #[must_use]
    pub(crate) fn work_added(&self) -> Option<C> {
        fence(SeqCst);
        if self.searching.load(Relaxed) > 0 || self.asleep.load(Relaxed) == 0 {
            return None;
        }
        // The latest sleeper has the warmest cache, and the others stay asleep.
        let mut sleepers = self.sleepers.lock();
        let sleeper = sleepers.pop()?;
        self.asleep.store(sleepers.len(), Relaxed);
        self.searching.fetch_add(1, Relaxed);
        Some(sleeper)
    }

    pub(crate) fn start_searching(&self) {
        self.searching.fetch_add(1, Relaxed);
    }

    #[must_use]
    pub(crate) fn stop_searching(&self, work_is_left: impl FnOnce() -> bool) -> Option<C> {
        let was_last = self.searching.fetch_sub(1, Release) == 1;
        fence(SeqCst);
        (was_last && work_is_left()).then(|| self.work_added())?
    }

    /// Calls `sleep`, which waits to be interrupted, unless there is work. The
    /// caller is searching before and after.
    pub(crate) fn sleep_unless(
        &self,
        me: &C,
        there_is_work: impl FnOnce() -> bool,
        sleep: impl FnOnce(),
    ) {
        {
            let mut sleepers = self.sleepers.lock();
            sleepers.push(me.clone());
            self.asleep.store(sleepers.len(), Relaxed);
            self.searching.fetch_sub(1, Relaxed);
        }
        fence(SeqCst);
        if !there_is_work() {
            sleep();
        }

        let mut sleepers = self.sleepers.lock();
        if let Some(index) = sleepers.iter().rposition(|sleeper| sleeper == me) {
            sleepers.remove(index);
            self.asleep.store(sleepers.len(), Relaxed);
            self.searching.fetch_add(1, Relaxed);
        }
    }
}
