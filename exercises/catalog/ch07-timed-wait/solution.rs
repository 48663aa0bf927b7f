//! A wait queue whose waiters can give up.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use ch07_locks::{Thread, current};

use super::given::Clock;

/// Threads in order of arrival. To be woken is to be taken out of the line.
#[derive(Default)]
pub struct WaitQueue {
    line: Mutex<VecDeque<(u64, Thread)>>,
    next_number: AtomicU64,
}

/// A place in the line.
pub struct Ticket<'a> {
    queue: &'a WaitQueue,
    number: u64,
    /// Whether `wait_until` has dealt with it, leaving nothing for `drop` to do.
    used: bool,
}

impl WaitQueue {
    /// Puts the current thread at the back of the line.
    pub fn enqueue(&self) -> Ticket<'_> {
        let number = self.next_number.fetch_add(1, Relaxed);
        self.line().push_back((number, current()));
        Ticket {
            queue: self,
            number,
            used: false,
        }
    }

    /// Wakes the thread at the front, and says whether there was one.
    pub fn wake_one(&self) -> bool {
        let first = self.line().pop_front();
        first.map(|(_, thread)| thread.unpark()).is_some()
    }

    /// How many tickets are in the line.
    pub fn waiting(&self) -> usize {
        self.line().len()
    }

    fn line(&self) -> MutexGuard<'_, VecDeque<(u64, Thread)>> {
        self.line.lock().unwrap()
    }
}

impl Ticket<'_> {
    /// Parks until woken, or until `clock` reaches `deadline`. Says whether it was woken.
    pub fn wait_until(mut self, deadline: Duration, clock: &impl Clock) -> bool {
        // HOLE: wait, and leave the line if the time runs out
        let woken = loop {
            if !self
                .queue
                .line()
                .iter()
                .any(|(number, _)| *number == self.number)
            {
                break true;
            }
            let left = deadline.saturating_sub(clock.now());
            if left.is_zero() {
                // A waker may have come since we looked. Whoever removes us decides.
                break !self.leave();
            }
            clock.park_timeout(left);
        };
        self.used = true;
        woken
        // END
    }
    // FAULT

    /// Leaves the line, and says whether we were still in it. One lock covers both.
    fn leave(&self) -> bool {
        let mut line = self.queue.line();
        let place = line.iter().position(|(number, _)| *number == self.number);
        place.and_then(|place| line.remove(place)).is_some()
    }
    // END
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        // HOLE: give up a place that was never waited in
        if !self.used && !self.leave() {
            self.queue.wake_one();
        }
        //|
        // END
    }
}
