//! A thread's state and its park permit.
//!
//! ```text
//!              mount            begin_park          after_suspend
//!   Runnable --------> Running -----------> Parking -------------> Parked
//!     ^  ^             | | ^ |                                       |
//!     |  +- Yielding <-+ | | +--> Finished                           |
//!     |                  v |                                         |
//!     |                 Pinned                                       |
//!     +------------------------------ unpark ------------------------+
//! ```
//!
//! Only the thread and its carrier change the state, except from `Parked`. Anyone may
//! try that step, and whoever wins it must queue the thread.
//!
//! A carrier writes `Parked` and then reads the permit. An unparker writes the permit
//! and then reads the state. Each has a `SeqCst` fence in between, so at least one
//! sees the other's write. Chapter 10's `park_meets_unpark` checks this.

// ANCHOR: imports
use std::sync::atomic::Ordering::{AcqRel, Acquire, SeqCst};

use crate::primitives::{AtomicBool, AtomicU8, Condvar, Mutex, fence};
// ANCHOR_END: imports

// ANCHOR: state
/// Where a thread is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// In a run queue, waiting for a carrier.
    Runnable,
    /// Mounted on a carrier.
    Running,
    /// Leaving its carrier, to go straight back into a queue.
    Yielding,
    /// Leaving its carrier, to wait. Its stack is still in use.
    Parking,
    /// Off its carrier and in no queue, until it is unparked.
    Parked,
    /// Waiting without leaving: the OS thread under it is blocked.
    Pinned,
    /// Its body has returned.
    Finished,
}
// ANCHOR_END: state

// ANCHOR: lifecycle
/// The protocol between a thread, its carrier, and whoever unparks it.
#[derive(Default)]
pub struct Lifecycle {
    state: AtomicU8,
    /// An unpark that no park has used yet. Two count as one.
    permit: AtomicBool,
    /// Where the OS thread sleeps while the state is `Pinned`.
    bed: Mutex<()>,
    alarm: Condvar,
}

/// What the caller of a transition owes the thread.
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    /// Put it in a run queue. Nobody else will.
    Enqueue,
    /// Nothing.
    Nothing,
}
// ANCHOR_END: lifecycle

impl Lifecycle {
    // ANCHOR: get_set
    /// The state at some recent moment.
    pub fn state(&self) -> State {
        use State::{Finished, Parked, Parking, Pinned, Runnable, Running, Yielding};
        let states = [Runnable, Running, Yielding, Parking, Parked, Pinned, Finished];
        states[usize::from(self.state.load(Acquire))]
    }

    fn set(&self, state: State) {
        self.state.swap(state as u8, AcqRel);
    }
    // ANCHOR_END: get_set

    // ANCHOR: simple_steps
    /// The carrier is about to resume the thread.
    pub fn mount(&self) {
        self.set(State::Running);
    }

    /// The thread is about to suspend, and wants another turn.
    pub fn begin_yield(&self) {
        self.set(State::Yielding);
    }

    /// The thread is about to suspend, and wants no turn until it is unparked.
    pub fn begin_park(&self) {
        self.set(State::Parking);
    }

    /// The thread's body has returned.
    pub fn finish(&self) {
        self.set(State::Finished);
    }

    /// Uses up the permit, and says whether there was one.
    pub fn take_permit(&self) -> bool {
        self.permit.swap(false, AcqRel)
    }
    // ANCHOR_END: simple_steps

    // ANCHOR: after_suspend
    /// The carrier is back on its own stack, so the thread may now be resumed.
    pub fn after_suspend(&self) -> Duty {
        if self.state() != State::Parking {
            self.set(State::Runnable);
            return Duty::Enqueue;
        }
        self.set(State::Parked);
        fence(SeqCst);
        // An unpark that came during `Parking` could only leave the permit.
        if self.permit.load(Acquire) { self.claim() } else { Duty::Nothing }
    }

    /// Of all who try to wake a parked thread, exactly one succeeds.
    fn claim(&self) -> Duty {
        let (parked, runnable) = (State::Parked as u8, State::Runnable as u8);
        match self.state.compare_exchange(parked, runnable, AcqRel, Acquire) {
            Ok(_) => Duty::Enqueue,
            Err(_) => Duty::Nothing,
        }
    }
    // ANCHOR_END: after_suspend

    // ANCHOR: unpark
    /// Leaves the permit, and wakes the thread if it is waiting for one.
    pub fn unpark(&self) -> Duty {
        self.permit.swap(true, AcqRel);
        fence(SeqCst);
        match self.state() {
            State::Parked => self.claim(),
            State::Pinned => {
                // With the lock, this cannot fall between the check and the wait.
                let _bed = self.bed.lock().unwrap();
                self.alarm.notify_one();
                Duty::Nothing
            }
            _ => Duty::Nothing,
        }
    }
    // ANCHOR_END: unpark

    // ANCHOR: block
    /// Waits for the permit by blocking the OS thread.
    pub fn block(&self) {
        let mut bed = self.bed.lock().unwrap();
        self.set(State::Pinned);
        // No fence: we and `unpark` both swap the permit. If its swap is first, we get
        // the permit. If ours is, its swap acquires ours, and it sees `Pinned`.
        while !self.take_permit() {
            bed = self.alarm.wait(bed).unwrap();
        }
        self.set(State::Running);
    }
    // ANCHOR_END: block
}
