//! One offloaded call, shared by everyone who wants it at the same time.

// FAULT
use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

// END
use ch05_compensator as vt;

/// The calls that are in flight, by key.
pub struct Flights<T> {
    // HOLE: remember who is waiting for what
    /// Each passenger has its own channel, so a later flight can't change its answer.
    /// `None` tells it that the call panicked.
    passengers: Mutex<HashMap<String, Vec<vt::oneshot::Sender<Option<T>>>>>,
    //| value: std::marker::PhantomData<fn() -> T>,
    // END
}

impl<T> Default for Flights<T> {
    fn default() -> Self {
        // HOLE: start with nothing in flight
        Self {
            passengers: Mutex::default(),
        }
        // END
    }
}

impl<T: Clone + Send + 'static> Flights<T> {
    /// The value of the call in flight for `key`. If there is none, makes `call`.
    pub fn share(&self, key: &str, call: impl FnOnce() -> T + Send + 'static) -> T {
        // HOLE: join the flight for this key, or lead one
        loop {
            let mut flights = self.passengers.lock().unwrap();
            let Some(passengers) = flights.get_mut(key) else {
                flights.insert(key.to_owned(), Vec::new());
                break;
            };
            let (sender, receiver) = vt::oneshot::channel();
            passengers.push(sender);
            drop(flights);
            if let Some(value) = receiver.receive() {
                return value;
            }
        }

        let outcome = panic::catch_unwind(AssertUnwindSafe(|| vt::blocking(call)));
        let passengers = self.passengers.lock().unwrap().remove(key);
        for passenger in passengers.expect("only the leader removes its flight") {
            passenger.send(outcome.as_ref().ok().cloned());
        }
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
        // END
    }
}
