//! Try, register, park and retry, but not for ever.

// FAULT
use std::io::ErrorKind;
// END
use std::sync::Mutex;
use std::time::Duration;
use std::{io, mem};

use ch04_poller as vt;

use super::given::Clock;

/// A count of events, and the threads that wait for the next.
#[derive(Default)]
pub struct Readiness(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    events: u64,
    waiters: Vec<vt::Thread>,
}

impl Readiness {
    /// How many events there have been.
    pub fn events(&self) -> u64 {
        self.0.lock().unwrap().events
    }

    /// How many threads are on the list.
    pub fn waiting(&self) -> usize {
        self.0.lock().unwrap().waiters.len()
    }

    /// Counts an event, and returns the threads to unpark. The poller calls this.
    pub fn signal(&self) -> Vec<vt::Thread> {
        let mut inner = self.0.lock().unwrap();
        inner.events += 1;
        mem::take(&mut inner.waiters)
    }

    /// Tries `attempt` until it does not say `WouldBlock`, or `timeout` has passed.
    pub fn retry_for<R>(
        &self,
        clock: &impl Clock,
        timeout: Duration,
        mut attempt: impl FnMut() -> io::Result<R>,
    ) -> io::Result<R> {
        // HOLE: try, register, park with a timeout, and retry
        let start = clock.now();
        let left = || timeout.saturating_sub(clock.now() - start);
        loop {
            let seen = self.events();
            match attempt() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
            // Checked here too, or a stream of empty events would keep us for ever.
            if left().is_zero() || !self.wait_past(seen, clock, left) {
                return Err(ErrorKind::TimedOut.into());
            }
        }
        // END
    }
    // FAULT

    /// Parks until there is an event or no time is left, and says if there was an event.
    fn wait_past(&self, seen: u64, clock: &impl Clock, left: impl Fn() -> Duration) -> bool {
        let me = vt::current();
        self.0.lock().unwrap().waiters.push(me.clone());
        while self.events() == seen && !left().is_zero() {
            clock.park_timeout(left());
        }
        let mut inner = self.0.lock().unwrap();
        inner.waiters.retain(|waiter| waiter.id() != me.id());
        inner.events != seen
    }
    // END
}
