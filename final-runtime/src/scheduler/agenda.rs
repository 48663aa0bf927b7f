//! Whose turn it is on a carrier.
//!
//! A carrier works in rounds. A round runs every resident that had been woken when it
//! began, then those that had yielded, and then gives one turn either to new threads or
//! to a chain.
//!
//! Threads that yield are computing, and one that has just been woken is usually in a
//! hurry. So a wake-up cuts the yielders' part short, once they have had as many turns
//! as the woken had.
//!
//! A **chain** is a stack of joiners, each of which lent the carrier to the next.
//! It runs ahead of everything else, like nested calls, until the slice ends. Then
//! it is set aside whole. The new threads that wait beside a chain are usually its
//! siblings, and each would start a chain of its own, with a stack for every level.
//! So new threads get one turn for every turn of *all* the chains together. Nothing
//! starves, and the chains grow only with the square root of the time they take.

use std::collections::VecDeque;

/// However few residents are ready, a turn may start this many new threads.
const LEAST_STARTS: usize = 256;

pub(super) enum Turn<T> {
    Resume(T),
    /// The first of the woken residents.
    Woken,
    /// The first of those that have yielded.
    Yielded,
    /// A new thread. If there is none, the caller ends the round.
    Start,
    RoundIsOver,
}

pub(super) struct Agenda<T> {
    chain: Vec<T>,
    set_aside: VecDeque<Vec<T>>,
    /// How many more rounds end with a chain before new threads have their turn.
    chain_turns: usize,
    ready_left: usize,
    yielded_left: usize,
    /// The value of `yielded_left` from which a wake-up ends that part.
    yielded_may_wait: usize,
    starts_left: usize,
    phase: Phase,
}

#[derive(PartialEq)]
enum Phase {
    Residents,
    Starting,
    Over,
}

impl<T> Agenda<T> {
    pub(super) fn new() -> Self {
        Self {
            chain: Vec::new(),
            set_aside: VecDeque::new(),
            chain_turns: 0,
            ready_left: 0,
            yielded_left: 0,
            yielded_may_wait: 0,
            starts_left: 0,
            phase: Phase::Over,
        }
    }

    #[inline]
    pub(super) fn begin_round(&mut self, ready: usize, yielded: usize) {
        self.ready_left = ready;
        self.yielded_left = yielded;
        self.yielded_may_wait = yielded.saturating_sub(ready.max(1));
        self.starts_left = ready.max(LEAST_STARTS);
        self.phase = Phase::Residents;
    }

    #[inline]
    pub(super) fn next(&mut self, any_is_woken: impl FnOnce() -> bool) -> Turn<T> {
        if let Some(lender) = self.chain.pop() {
            return Turn::Resume(lender);
        }
        if self.ready_left > 0 {
            self.ready_left -= 1;
            return Turn::Woken;
        }
        if self.yielded_left > 0 {
            if self.yielded_left > self.yielded_may_wait || !any_is_woken() {
                self.yielded_left -= 1;
                return Turn::Yielded;
            }
            self.yielded_left = 0;
        }
        if self.phase == Phase::Residents {
            if self.chain_turns > 0 {
                return self.resume_chain();
            }
            self.chain_turns = self.set_aside.len();
            self.phase = Phase::Starting;
        }
        if self.phase == Phase::Starting && self.starts_left > 0 {
            self.starts_left -= 1;
            return Turn::Start;
        }
        Turn::RoundIsOver
    }

    fn resume_chain(&mut self) -> Turn<T> {
        self.chain_turns -= 1;
        self.phase = Phase::Over;
        self.chain = self
            .set_aside
            .pop_front()
            .expect("counted in `chain_turns`");
        Turn::Resume(self.chain.pop().expect("empty chains are not set aside"))
    }

    /// Lets this turn take at most `more` threads after the present one. A migrating
    /// thread that yields is queued again, and must not come round twice.
    pub(super) fn limit_starts(&mut self, more: usize) {
        self.starts_left = self.starts_left.min(more);
    }

    /// `lender` runs next, after the thread to which it lends the carrier.
    #[inline]
    pub(super) fn push_lender(&mut self, lender: T) {
        self.chain.push(lender);
    }

    pub(super) fn end_slice(&mut self) {
        if !self.chain.is_empty() {
            self.set_aside.push_back(std::mem::take(&mut self.chain));
            if self.phase == Phase::Starting {
                self.phase = Phase::Over;
            }
        }
    }

    #[inline]
    pub(super) fn chains_set_aside(&self) -> usize {
        self.set_aside.len()
    }
}
