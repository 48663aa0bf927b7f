//! A one-shot channel with a timeout, and no lock.

use super::cell::UnsafeCell;
use super::sync::Arc;
use super::sync::atomic::{AtomicU8, Ordering};
use super::thread::{self, Thread};

// HOLE: name the states, or the bits of the state; it starts as 0
/// The receiver has filled `waiter`, and will not touch it again.
const WAITING: u8 = 1;
/// The sender won, and `value` now belongs to the receiver.
const SENT: u8 = 2;
/// The timer won, and `value` still belongs to the sender.
const EXPIRED: u8 = 4;
const DECIDED: u8 = SENT | EXPIRED;
//|
// END

struct Shared<T> {
    state: AtomicU8,
    value: UnsafeCell<Option<T>>,
    waiter: UnsafeCell<Option<Thread>>,
}

// SAFETY: `state` gives each cell to one thread at a time.
unsafe impl<T: Send> Sync for Shared<T> {}

/// The end that delivers the value.
pub struct Sender<T>(Arc<Shared<T>>);
/// The end that gives up on it.
pub struct Timer<T>(Arc<Shared<T>>);
/// The end that waits for one or the other.
pub struct Receiver<T>(Arc<Shared<T>>);

/// Makes the three ends.
pub fn channel<T>() -> (Sender<T>, Timer<T>, Receiver<T>) {
    let shared = Arc::new(Shared {
        state: AtomicU8::new(0),
        value: UnsafeCell::new(None),
        waiter: UnsafeCell::new(None),
    });
    (
        Sender(shared.clone()),
        Timer(shared.clone()),
        Receiver(shared),
    )
}
// FAULT

impl<T> Shared<T> {
    /// Settles the outcome and wakes the receiver, unless it is settled already.
    fn decide(&self, outcome: u8) -> bool {
        let mut seen = 0;
        while let Err(now) =
            self.state
                .compare_exchange(seen, seen | outcome, Ordering::AcqRel, Ordering::Relaxed)
        {
            if now & DECIDED != 0 {
                return false;
            }
            seen = now;
        }
        if seen & WAITING != 0 {
            // SAFETY: the receiver has let go of this cell, and there is one winner.
            let waiter = self.waiter.with_mut(|waiter| unsafe { (*waiter).take() });
            waiter
                .expect("it is filled before `WAITING` is set")
                .unpark();
        }
        true
    }
}
// END

impl<T> Sender<T> {
    /// Delivers `value`, or gives it back if the time has run out.
    pub fn send(self, value: T) -> Result<(), T> {
        // HOLE: race the timer
        // SAFETY: nobody else touches this cell until `SENT` is set.
        self.0.value.with_mut(|slot| unsafe { *slot = Some(value) });
        if self.0.decide(SENT) {
            return Ok(());
        }
        // SAFETY: `SENT` will never be set.
        Err(self
            .0
            .value
            .with_mut(|slot| unsafe { (*slot).take() })
            .expect("just stored"))
        // END
    }
}

impl<T> Timer<T> {
    /// Ends the wait with no value, and says whether it was in time to do so.
    pub fn expire(self) -> bool {
        // HOLE: race the sender
        self.0.decide(EXPIRED)
        // END
    }
}

impl<T> Receiver<T> {
    /// Parks until the value comes or the time runs out.
    pub fn receive(self) -> Option<T> {
        // HOLE: wait for the outcome
        // SAFETY: nobody else touches this cell until `WAITING` is set.
        self.0
            .waiter
            .with_mut(|waiter| unsafe { *waiter = Some(thread::current()) });
        // One step both announces and looks, so there is no gap to need a fence.
        let mut state = self.0.state.fetch_or(WAITING, Ordering::AcqRel);
        while state & DECIDED == 0 {
            thread::park();
            state = self.0.state.load(Ordering::Acquire);
        }
        if state & SENT == 0 {
            return None;
        }
        // SAFETY: the sender let go of this cell when it set `SENT`.
        self.0.value.with_mut(|value| unsafe { (*value).take() })
        // END
    }
}
