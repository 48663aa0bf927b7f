//! A countdown latch, built on park and unpark.

use super::sync::Mutex;
use super::sync::atomic::{AtomicUsize, Ordering};
use super::thread::{self, Thread};

/// Opens, for good, when its count reaches zero.
pub struct Latch {
    count: AtomicUsize,
    waiters: Mutex<Vec<Thread>>,
}

impl Latch {
    /// A latch that opens after `count` calls of `count_down`.
    pub fn new(count: usize) -> Self {
        Self {
            count: AtomicUsize::new(count),
            waiters: Mutex::new(Vec::new()),
        }
    }

    /// Takes one off the count, which must not be zero.
    pub fn count_down(&self) {
        // FAULT
        // One step, so that exactly one worker learns that it was the last.
        let last = self.count.fetch_sub(1, Ordering::Release) == 1;
        //| let last = self.count.load(Ordering::Acquire) == 1;
        //| self.count.fetch_sub(1, Ordering::Release);
        // END
        if last {
            let waiters = std::mem::take(&mut *self.waiters.lock().unwrap());
            for waiter in waiters {
                waiter.unpark();
            }
        }
    }

    /// Parks until the latch is open.
    pub fn wait(&self) {
        if self.is_open() {
            return;
        }
        self.waiters.lock().unwrap().push(thread::current());
        // FAULT
        // Look again before parking. If the last worker took the lock after we did,
        // it has seen us. If before, we now see its count.
        while !self.is_open() {
            thread::park();
        }
        //| loop {
        //|     thread::park();
        //|     if self.is_open() {
        //|         return;
        //|     }
        //| }
        // END
    }

    /// Whether the count has reached zero.
    pub fn is_open(&self) -> bool {
        self.count.load(Ordering::Acquire) == 0
    }

    /// How many threads are on the list.
    pub fn waiting(&self) -> usize {
        self.waiters.lock().unwrap().len()
    }
}
