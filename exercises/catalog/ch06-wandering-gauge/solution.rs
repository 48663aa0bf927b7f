//! Requests in progress, counted for each carrier.

use super::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One counter for each carrier.
pub struct Gauge {
    counters: Vec<AtomicUsize>,
}

impl Gauge {
    /// A gauge with nothing in progress.
    pub fn new(carriers: usize) -> Self {
        Self {
            counters: (0..carriers).map(|_| AtomicUsize::new(0)).collect(),
        }
    }

    /// Counts `request` while it runs. It may park. `here` gives the index of the
    /// carrier that calls it.
    pub fn track<T>(&self, here: impl Fn() -> usize, request: impl FnOnce() -> T) -> T {
        // FAULT
        // Ask once: after a park, `here` may have a different answer.
        let carrier = here();
        self.add(carrier, 1);
        let _end = OnDrop(|| self.add(carrier, -1));
        //| self.add(here(), 1);
        //| let _end = OnDrop(|| self.add(here(), -1));
        // END
        request()
    }

    /// How many of the requests in progress began on `carrier`.
    pub fn began_on(&self, carrier: usize) -> usize {
        self.counters[carrier].load(Relaxed)
    }

    fn add(&self, carrier: usize, change: isize) {
        let counter = &self.counters[carrier];
        // FAULT
        // A request that has migrated writes to another carrier's counter, so the
        // change must be one step. It wraps, which makes adding -1 a subtraction.
        counter.fetch_add(change.cast_unsigned(), Relaxed);
        //| // A counter is written only by its own carrier, so this is enough, and cheap.
        //| counter.store(counter.load(Relaxed).wrapping_add_signed(change), Relaxed);
        // END
    }
}

/// Calls its closure when it is dropped, even by a panic.
struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
