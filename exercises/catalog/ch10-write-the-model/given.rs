//! A semaphore that takes no lock to acquire a permit that is free.

use super::sync::atomic::{AtomicUsize, Ordering};
use super::sync::{Condvar, Mutex};

/// A count of permits.
pub struct Semaphore {
    permits: AtomicUsize,
    lock: Mutex<()>,
    released: Condvar,
}

impl Semaphore {
    /// Starts with this many permits.
    pub fn new(permits: usize) -> Self {
        Self {
            permits: AtomicUsize::new(permits),
            lock: Mutex::new(()),
            released: Condvar::new(),
        }
    }

    /// Takes a permit if there is one, and then sees what was done before its release.
    pub fn try_acquire(&self) -> bool {
        let mut seen = self.permits.load(Ordering::Relaxed);
        while seen > 0 {
            match self.lower_from(seen) {
                Ok(_) => return true,
                Err(now) => seen = now,
            }
        }
        false
    }

    fn lower_from(&self, seen: usize) -> Result<usize, usize> {
        self.permits
            .compare_exchange(seen, seen - 1, Ordering::Acquire, Ordering::Relaxed)
    }

    /// Waits until it can take a permit.
    pub fn acquire(&self) {
        if self.try_acquire() {
            return;
        }
        let mut guard = self.lock.lock().unwrap();
        while !self.try_acquire() {
            guard = self.released.wait(guard).unwrap();
        }
    }

    /// Adds a permit. Any thread may, whether or not it has taken one.
    pub fn release(&self) {
        self.permits.fetch_add(1, Ordering::Release);
        let _guard = self.lock.lock().unwrap();
        self.released.notify_one();
    }
}
