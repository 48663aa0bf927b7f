//! The line of waiting threads behind every lock, channel and socket.
//!
//! It is a plain data structure. Its owner keeps it under the same lock as the
//! condition that is waited for, so that testing the condition and joining the
//! line are one step, and no wake-up can fall between them. The entries are on
//! the heap, never on a waiter's stack.
//!
//! There are two ways to wake a waiter:
//!
//! - **Notifying** removes it, so a waiter learns from [`WaitQueue::contains`]
//!   whether the event happened. That suits a condition variable.
//! - **Calling** leaves it in its place, to try for something that a running
//!   thread may take first. One call is out at a time, and a waiter that leaves
//!   calls the next if there is more to take. So a hundred free slots in a channel
//!   do not wake a hundred senders of which the first fills them all.
//!
//! The common calls are always inlined. A two-word waiter that is returned through memory
//! is written in halves and read whole, which stalls the processor.
//!
//! Loom models: `mutex`, `condvar`, `channel`, `readiness`, `compensator`.

use std::collections::VecDeque;

use crate::thread::{self, Thread, Wakeup};

/// A waiter's place in line. Tickets rise from the front to the back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

/// A waiter is a thread, unless it has to bring more with it.
pub(crate) struct WaitQueue<W = Thread> {
    /// A waiter that leaves from the middle leaves a gap. Neither end is a gap.
    entries: VecDeque<(Ticket, Option<W>)>,
    gaps: u32,
    /// Whether a waiter was called, and none has come to look since.
    call_is_out: bool,
    issued: u64,
}

impl<W> Default for WaitQueue<W> {
    fn default() -> Self {
        Self::new()
    }
}

impl<W> WaitQueue<W> {
    pub(crate) const fn new() -> Self {
        Self {
            entries: VecDeque::new(),
            gaps: 0,
            call_is_out: false,
            issued: 0,
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len() - self.gaps as usize
    }

    /// Puts a waiter at the back. It has just found nothing to take, so
    /// any call that is out no longer stands for anything.
    #[inline(always)]
    pub(crate) fn join_as(&mut self, waiter: W) -> Ticket {
        self.call_is_out = false;
        self.issued += 1;
        let ticket = Ticket(self.issued);
        self.entries.push_back((ticket, Some(waiter)));
        ticket
    }

    #[inline]
    fn position(&self, ticket: Ticket) -> Option<usize> {
        let front = self.entries.front()?.0;
        if ticket <= front {
            return (ticket == front).then_some(0);
        }
        let index = self.entries.binary_search_by_key(&ticket, |entry| entry.0);
        index.ok().filter(|&index| self.entries[index].1.is_some())
    }

    #[inline]
    pub(crate) fn contains(&self, ticket: Ticket) -> bool {
        self.position(ticket).is_some()
    }

    /// Leaves the line. Returns `false` if the waiter had been notified.
    #[inline(always)]
    pub(crate) fn leave(&mut self, ticket: Ticket) -> bool {
        self.take(ticket).is_some()
    }

    /// Takes a waiter out of the line, if it is still there.
    #[inline(always)]
    pub(crate) fn take(&mut self, ticket: Ticket) -> Option<W> {
        // A waiter usually leaves from the front.
        if self.gaps == 0 && self.entries.front()?.0 == ticket {
            return self.entries.pop_front()?.1;
        }
        self.take_from_within(ticket)
    }

    #[inline(never)]
    fn take_from_within(&mut self, ticket: Ticket) -> Option<W> {
        self.remove(self.position(ticket)?)
    }

    /// The waiters, from the front.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Ticket, &W)> {
        let entries = self.entries.iter();
        entries.filter_map(|(ticket, waiter)| Some((*ticket, waiter.as_ref()?)))
    }

    #[inline]
    fn remove(&mut self, index: usize) -> Option<W> {
        let waiter = match index {
            0 => self.entries.pop_front()?.1,
            _ => {
                self.gaps += 1;
                self.entries[index].1.take()
            }
        };
        if self.gaps > 0 {
            self.close_gaps();
        }
        waiter
    }

    fn close_gaps(&mut self) {
        let is_gap = |entry: &mut (Ticket, Option<W>)| entry.1.is_none();
        while self.entries.pop_front_if(is_gap).is_some()
            || self.entries.pop_back_if(is_gap).is_some()
        {
            self.gaps -= 1;
        }
        if self.gaps as usize > self.len() {
            self.entries.retain_mut(|entry| !is_gap(entry));
            self.gaps = 0;
        }
    }
}

impl WaitQueue {
    /// Puts the calling thread at the back.
    #[inline(always)]
    pub(crate) fn join(&mut self) -> Ticket {
        self.join_as(thread::current())
    }

    /// Removes the waiter that has waited longest, for the caller to wake.
    #[inline]
    #[must_use]
    pub(crate) fn notify_oldest(&mut self) -> Option<Thread> {
        self.remove(0)
    }

    /// Removes the waiter that came last, for the caller to wake.
    #[must_use]
    pub(crate) fn notify_newest(&mut self) -> Option<Thread> {
        self.remove(self.entries.len().checked_sub(1)?)
    }

    /// Removes and wakes every waiter.
    #[inline]
    pub(crate) fn notify_all(&mut self) {
        while let Some(thread) = self.notify_oldest() {
            thread.wake();
        }
    }

    /// Whose turn it is: the first waiter that is able to run. If all of them are
    /// stranded on stuck carriers, the first.
    ///
    /// A waiter's carrier can also become stuck after it was woken. The watchdog
    /// then wakes the others, and they look for themselves.
    #[inline(always)]
    pub(crate) fn next_in_line(&self) -> Option<(Ticket, &Thread)> {
        let mut waiters = self.iter();
        let first = waiters.next()?;
        if !first.1.is_stranded() {
            return Some(first);
        }
        waiters
            .find(|waiter| !waiter.1.is_stranded())
            .or(Some(first))
    }

    /// Whether [`Self::call_next`] would give anyone.
    #[inline]
    pub(crate) fn has_uncalled(&self) -> bool {
        !self.is_empty() && !self.call_is_out
    }

    /// The waiter for the caller to wake, unless one is on its way already.
    #[inline(always)]
    #[must_use]
    pub(crate) fn call_next(&mut self) -> Option<Wakeup> {
        if !self.has_uncalled() {
            return None;
        }
        let (_, next) = self.next_in_line()?;
        let (can_come, wakeup) = (!next.is_stranded(), next.begin_wake());
        self.call_is_out = can_come;
        Some(wakeup)
    }

    /// A waiter has woken, for whatever reason, and is about to look.
    #[inline]
    pub(crate) fn answer_call(&mut self) {
        self.call_is_out = false;
    }
}
