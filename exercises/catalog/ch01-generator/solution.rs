//! An iterator made from a function that emits its items.

use std::cell::Cell;
use std::rc::Rc;

use ch01_continuations::{Continuation, Status, suspend};

/// Runs a body one item at a time.
pub struct Generator<T> {
    /// `None` once the body has ended.
    continuation: Option<Continuation>,
    slot: Rc<Cell<Option<T>>>,
}

/// The body's end of the slot.
pub struct Emitter<T> {
    slot: Rc<Cell<Option<T>>>,
}

impl<T: 'static> Generator<T> {
    /// Makes a generator, without running any of `body`.
    pub fn new(body: impl FnOnce(&Emitter<T>) + 'static) -> Self {
        // HOLE: share a slot with an Emitter, and put the body in a Continuation
        let slot = Rc::new(Cell::new(None));
        let emitter = Emitter { slot: slot.clone() };
        let continuation = Some(Continuation::new(move || body(&emitter)));
        Self { continuation, slot }
        // END
    }
}

impl<T> Emitter<T> {
    /// Makes `next` return `item`. Returns when the item after it is wanted.
    pub fn emit(&self, item: T) {
        // HOLE: hand the item over, and stop
        self.slot.set(Some(item));
        suspend();
        // END
    }
}

impl<T> Iterator for Generator<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        // HOLE: run the body as far as its next item
        // Taken out while it runs, so that a panic leaves `None` behind.
        let mut continuation = self.continuation.take()?;
        while continuation.resume() == Status::Suspended {
            if let Some(item) = self.slot.take() {
                self.continuation = Some(continuation);
                return Some(item);
            }
        }
        None
        // END
    }
}
