//! A lock that is handed from each owner to the next.

use std::collections::VecDeque;

use super::sync::Mutex;
use super::thread::{self, Thread};

/// A lock that serves threads in order of arrival.
pub struct FairLock {
    /// Held only for a moment, and never across a park.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    // HOLE: what must the lock remember? The line will be a `VecDeque`
    /// How many threads have asked for the lock. Each takes the next number.
    issued: u64,
    /// The number that owns the lock. If nobody has taken it yet, the lock is free.
    serving: u64,
    /// The threads with the numbers after `serving`.
    line: VecDeque<Thread>,
    //|
    // END
}

impl FairLock {
    /// A lock that nobody holds.
    pub fn unlocked() -> Self {
        Self {
            state: Mutex::new(State::default()),
        }
    }

    /// Takes the lock if nobody holds it or has been promised it.
    pub fn try_lock(&self) -> bool {
        // HOLE: take the lock only if it is free
        let mut state = self.state.lock().unwrap();
        let free = state.issued == state.serving;
        state.issued += u64::from(free);
        free
        // END
    }

    /// Parks until it is this thread's turn.
    pub fn lock(&self) {
        // HOLE: take the lock, or join the line and wait to be given it
        let mut state = self.state.lock().unwrap();
        let number = state.issued;
        state.issued += 1;
        if state.serving != number {
            state.line.push_back(thread::current());
        }
        while state.serving != number {
            drop(state);
            thread::park();
            state = self.state.lock().unwrap();
        }
        // END
    }

    /// Gives the lock to the first in line, or frees it if there is nobody.
    pub fn unlock(&self) {
        // HOLE: hand the lock on
        let mut state = self.state.lock().unwrap();
        // From this instant the next number owns the lock, awake or not.
        state.serving += 1;
        let next = state.line.pop_front();
        drop(state);
        if let Some(next) = next {
            next.unpark();
        }
        // END
    }

    /// How many threads are in line.
    pub fn waiting(&self) -> usize {
        // HOLE: count them
        self.state.lock().unwrap().line.len()
        // END
    }
}
