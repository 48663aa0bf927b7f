//! Where the poller meets the threads that wait for one direction of one descriptor.
//!
//! The kernel reports each change once, and may do so after a thread's attempt has
//! failed but before that thread is on the list. So events are counted. A thread reads
//! the count *before* it tries, and waits only while the count is still the same.
//! Chapter 10's `readiness_is_not_missed` checks this.

// ANCHOR: imports
use std::mem;

use crate::primitives::Mutex;
use crate::{Thread, current, park};
// ANCHOR_END: imports

// ANCHOR: types
/// A count of events, and the threads that wait for the next.
#[derive(Default)]
pub struct Readiness(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    events: u64,
    waiters: Vec<Thread>,
}
// ANCHOR_END: types

impl Readiness {
    // ANCHOR: wait
    /// How many events there have been.
    pub fn events(&self) -> u64 {
        self.0.lock().unwrap().events
    }

    /// Parks until there have been more than `seen` events.
    pub fn wait_past(&self, seen: u64) {
        let mut inner = self.0.lock().unwrap();
        if inner.events == seen {
            inner.waiters.push(current());
        }
        drop(inner);
        while self.events() == seen {
            park();
        }
    }
    // ANCHOR_END: wait

    // ANCHOR: signal
    /// Counts an event, and returns the threads to unpark.
    #[must_use]
    pub fn signal(&self) -> Vec<Thread> {
        let mut inner = self.0.lock().unwrap();
        inner.events += 1;
        mem::take(&mut inner.waiters)
    }
    // ANCHOR_END: signal
}
