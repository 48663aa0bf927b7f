//! The read-write lock protocol: a count of readers, and a mutex for writers.
//!
//! A writer locks the mutex, sets `WRITER`, and waits for the present readers to unlock. A reader
//! that sees `WRITER` waits for the mutex too, and holds it just long enough to add itself to the
//! count. So readers and writers share one wait queue, and the mutex's bound on starvation holds
//! for both.
//!
//! | state | meaning |
//! |---|---|
//! | `n * READER` | there are `n` readers, and more may lock it without the mutex |
//! | `n * READER + WRITER` | the mutex's holder waits for `n` readers to unlock |
//! | `WRITER` | the mutex's holder has the write lock |
//!
//! **Orderings.** Every change of the state that unlocks releases, and every change that locks
//! acquires. The last reader to unlock reads `writer` under its lock. The writer stores its handle
//! there before it checks the count for the last time.
//!
//! Loom models: `rwlock`.

use super::raw_mutex::RawMutex;
use crate::rt::park::{Wait, WaitError};
use crate::rt::task::{self, Thread};
use crate::util::shim::Ordering::{Acquire, Relaxed, Release};
use crate::util::shim::{AtomicU64, Lock};

const WRITER: u64 = 1;
/// Leaking a guard every nanosecond would take centuries to overflow the count.
const READER: u64 = 2;

#[derive(Default)]
pub(crate) struct RawRwLock {
    state: AtomicU64,
    mutex: RawMutex,
    /// The writer that waits for readers to leave.
    writer: Lock<Option<Thread>>,
}

impl RawRwLock {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self {
            state: AtomicU64::new(0),
            mutex: RawMutex::new(),
            writer: Lock::new(None),
        }
    }

    #[inline]
    pub(crate) fn try_read(&self) -> bool {
        let enter = |state| (state & WRITER == 0).then_some(state + READER);
        self.state.fetch_update(Acquire, Relaxed, enter).is_ok()
    }

    /// Waits for a read lock, after a `try_read` has failed.
    #[cold]
    pub(crate) fn read_contended(&self, wait: &Wait) -> Result<(), WaitError> {
        self.lock_mutex(wait)?;
        self.state.fetch_add(READER, Acquire);
        self.mutex.unlock();
        Ok(())
    }

    /// The caller is a reader.
    #[inline]
    pub(crate) fn unlock_read(&self) {
        if self.state.fetch_sub(READER, Release) == READER + WRITER {
            self.wake_writer();
        }
    }

    #[cold]
    fn wake_writer(&self) {
        let writer = self.writer.lock().clone();
        if let Some(writer) = writer {
            writer.wake();
        }
    }

    #[inline]
    pub(crate) fn try_write(&self) -> bool {
        if !self.mutex.try_lock() {
            return false;
        }
        let entered = self.state.compare_exchange(0, WRITER, Acquire, Relaxed);
        entered.inspect_err(|_| self.mutex.unlock()).is_ok()
    }

    #[inline]
    pub(crate) fn write(&self, wait: &Wait) -> Result<(), WaitError> {
        self.lock_mutex(wait)?;
        if self.state.fetch_add(WRITER, Acquire) == 0 {
            return Ok(());
        }
        self.wait_for_readers(wait)
    }

    #[inline]
    fn lock_mutex(&self, wait: &Wait) -> Result<(), WaitError> {
        if self.mutex.try_lock() {
            return Ok(());
        }
        self.mutex.lock_contended(wait)
    }

    #[cold]
    fn wait_for_readers(&self, wait: &Wait) -> Result<(), WaitError> {
        *self.writer.lock() = Some(task::current());
        let mut outcome = Ok(());
        while outcome.is_ok() && self.state.load(Acquire) != WRITER {
            outcome = wait.check().map(|()| wait.park());
        }
        *self.writer.lock() = None;
        if outcome.is_err() {
            self.state.fetch_sub(WRITER, Relaxed);
            self.mutex.unlock();
        }
        outcome
    }

    /// The caller is the writer.
    #[inline]
    pub(crate) fn unlock_write(&self) {
        self.state.store(0, Release);
        self.mutex.unlock();
    }

    /// The caller is the writer, and becomes a reader with no other writer in between.
    pub(crate) fn downgrade(&self) {
        self.state.store(READER, Release);
        self.mutex.unlock();
    }
}
