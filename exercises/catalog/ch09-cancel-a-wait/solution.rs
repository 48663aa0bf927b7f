//! A queue whose receivers can be cancelled.

use std::collections::VecDeque;
use std::sync::Mutex;

use ch09_context::{Cancelled, Thread, checkpoint, current, park};

/// Items, and the threads that wait for them.
pub struct Mailbox<T>(Mutex<State<T>>);

struct State<T> {
    items: VecDeque<T>,
    line: VecDeque<Thread>,
}
// FAULT

impl<T> State<T> {
    fn wake_one(&mut self) {
        if let Some(receiver) = self.line.pop_front() {
            receiver.unpark();
        }
    }
}
// END

impl<T> Mailbox<T> {
    /// An empty mailbox.
    pub fn empty() -> Self {
        Self(Mutex::new(State {
            items: VecDeque::new(),
            line: VecDeque::new(),
        }))
    }

    /// How many receivers are in line.
    pub fn waiting(&self) -> usize {
        self.0.lock().unwrap().line.len()
    }

    /// Adds an item, and wakes the receiver that has waited longest.
    pub fn send(&self, item: T) {
        // HOLE: add the item, and wake one receiver
        let mut state = self.0.lock().unwrap();
        state.items.push_back(item);
        state.wake_one();
        // END
    }

    /// Parks until it has the oldest item, or until this thread is cancelled.
    pub fn receive(&self) -> Result<T, Cancelled> {
        // HOLE: wait for an item or for cancellation
        let me = current();
        loop {
            let cancelled = checkpoint().is_err();
            let mut state = self.0.lock().unwrap();
            let place = state.line.iter().position(|thread| thread.id() == me.id());
            if cancelled {
                match place {
                    Some(place) => drop(state.line.remove(place)),
                    // A `send` may have spent its one wake-up on us. Pass it on.
                    None if !state.items.is_empty() => state.wake_one(),
                    None => {}
                }
                return Err(Cancelled);
            }
            if let Some(item) = state.items.pop_front() {
                state.line.retain(|thread| thread.id() != me.id());
                return Ok(item);
            }
            if place.is_none() {
                state.line.push_back(me.clone());
            }
            drop(state);
            park();
        }
        // END
    }
}
