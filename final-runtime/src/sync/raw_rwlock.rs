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
//! A writer that is stranded on a stuck carrier while it waits for readers would keep
//! the gate shut. So the last reader out, or a waiter at the gate, **evicts** it: it
//! undoes the writer's claim, and the writer starts again when it can run. Whoever takes
//! a writer's name out of `writer` owns its claim.
//!
//! **Orderings.** Every change of the state that lets go releases, and every one that
//! enters acquires. The last reader out looks for the writer under `writer`'s lock,
//! and the writer names itself there before it looks at the count for the last time.
//!
//! Loom models: `rwlock`.

use super::raw_mutex::RawMutex;
use crate::shim::Ordering::{Acquire, Relaxed, Release};
use crate::shim::{AtomicU64, Lock};
use crate::thread::{self, GaveUp, Thread, Wait};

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
    pub(crate) fn read_contended(&self, wait: &Wait) -> Result<(), GaveUp> {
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
        self.evict_stranded_writer();
        let writer = self.writer.lock().clone();
        writer.into_iter().for_each(Thread::wake);
    }

    fn evict_stranded_writer(&self) {
        let stranded = self.writer.lock().take_if(|writer| writer.is_stranded());
        if let Some(writer) = stranded {
            self.withdraw_claim();
            writer.wake();
        }
    }

    fn withdraw_claim(&self) {
        self.state.fetch_sub(WRITER, Relaxed);
        self.gate.unlock();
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
    pub(crate) fn write(&self, wait: &Wait) -> Result<(), GaveUp> {
        loop {
            self.take_gate(wait)?;
            if self.state.fetch_add(WRITER, Acquire) == 0 || self.wait_for_readers(wait)? {
                return Ok(());
            }
        }
    }

    #[inline]
    fn take_gate(&self, wait: &Wait) -> Result<(), GaveUp> {
        if self.gate.try_lock() {
            return Ok(());
        }
        self.gate
            .lock_contended_with(wait, || self.evict_stranded_writer())
    }

    /// Gives `false` if the caller was evicted.
    #[cold]
    fn wait_for_readers(&self, wait: &Wait) -> Result<bool, GaveUp> {
        let me = thread::current();
        let id = me.id();
        let mut writer = self.writer.lock();
        *writer = Some(me);
        while writer.as_ref().is_some_and(|writer| writer.id() == id) {
            if self.state.load(Acquire) == WRITER {
                *writer = None;
                return Ok(true);
            }
            if let Err(gave_up) = wait.check() {
                *writer = None;
                drop(writer);
                self.withdraw_claim();
                return Err(gave_up);
            }
            drop(writer);
            wait.park();
            writer = self.writer.lock();
        }
        Ok(false)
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
