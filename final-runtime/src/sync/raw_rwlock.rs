//! The read-write lock protocol: a count of readers, behind a mutex for writers.
//!
//! A writer takes the mutex, called the **gate**, sets `WRITER`, and waits for the
//! readers that are inside to leave. A reader that sees `WRITER` queues at the gate too,
//! and holds it just long enough to count itself in. So both kinds wait in one line,
//! and the mutex's bound on starvation holds for both.
//!
//! | state | meaning |
//! |---|---|
//! | `n * READER` | `n` readers, and more may enter freely |
//! | `n * READER + WRITER` | the gate's holder waits for `n` readers to leave |
//! | `WRITER` | the gate's holder has the lock |
//!
//! **Orderings.** Every change of the state that lets go releases, and every one that
//! enters acquires. The last reader out looks for the writer under `writer`'s lock,
//! and the writer names itself there before it looks at the count for the last time.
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
    gate: RawMutex,
    /// The writer that waits for readers to leave.
    writer: Lock<Option<Thread>>,
}

impl RawRwLock {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self {
            state: AtomicU64::new(0),
            gate: RawMutex::new(),
            writer: Lock::new(None),
        }
    }

    #[inline]
    pub(crate) fn try_read(&self) -> bool {
        let enter = |state| (state & WRITER == 0).then_some(state + READER);
        self.state.fetch_update(Acquire, Relaxed, enter).is_ok()
    }

    /// Follows a `try_read` that failed.
    #[cold]
    pub(crate) fn read_contended(&self, wait: &Wait) -> Result<(), WaitError> {
        self.take_gate(wait)?;
        self.state.fetch_add(READER, Acquire);
        self.gate.unlock();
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
        if !self.gate.try_lock() {
            return false;
        }
        let entered = self.state.compare_exchange(0, WRITER, Acquire, Relaxed);
        entered.inspect_err(|_| self.gate.unlock()).is_ok()
    }

    #[inline]
    pub(crate) fn write(&self, wait: &Wait) -> Result<(), WaitError> {
        self.take_gate(wait)?;
        if self.state.fetch_add(WRITER, Acquire) == 0 {
            return Ok(());
        }
        self.wait_for_readers(wait)
    }

    #[inline]
    fn take_gate(&self, wait: &Wait) -> Result<(), WaitError> {
        if self.gate.try_lock() {
            return Ok(());
        }
        self.gate.lock_contended(wait)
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
            self.gate.unlock();
        }
        outcome
    }

    /// The caller is the writer.
    #[inline]
    pub(crate) fn unlock_write(&self) {
        self.state.store(0, Release);
        self.gate.unlock();
    }

    /// The caller is the writer, and becomes a reader with no other writer in between.
    pub(crate) fn downgrade(&self) {
        self.state.store(READER, Release);
        self.gate.unlock();
    }
}
