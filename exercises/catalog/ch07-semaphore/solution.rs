//! A semaphore whose users want different amounts.

use ch07_locks::{Condvar, Mutex};

/// A budget of units, shared among threads.
pub struct Semaphore {
    budget: usize,
    free: Mutex<usize>,
    returned: Condvar,
}

/// Some units, until it is dropped.
pub struct Share<'a> {
    semaphore: &'a Semaphore,
    amount: usize,
}

impl Semaphore {
    /// A semaphore with all of its `budget` free.
    pub fn new(budget: usize) -> Self {
        Self {
            budget,
            free: Mutex::new(budget),
            returned: Condvar::default(),
        }
    }

    /// How many units nobody holds.
    pub fn free(&self) -> usize {
        *self.free.lock()
    }

    /// Parks until it can take `amount` units.
    pub fn acquire(&self, amount: usize) -> Share<'_> {
        // HOLE: wait until there is enough, and take it
        assert!(
            amount <= self.budget,
            "{amount} is more than the whole budget"
        );
        let mut free = self
            .returned
            .wait_while(self.free.lock(), |free| *free < amount);
        *free -= amount;
        Share {
            semaphore: self,
            amount,
        }
        // END
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        // HOLE: give the units back
        *self.semaphore.free.lock() += self.amount;
        // The first in line may want too much, or there may be enough for several.
        self.semaphore.returned.notify_all();
        // END
    }
}
