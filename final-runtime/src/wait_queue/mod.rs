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
//! Loom models: `mutex`, `condvar`, `barrier`, `once`, `channel`, `readiness`, `compensator`.

mod crowd;
#[cfg(all(test, not(loom)))]
mod tests;
mod waiting;

use crate::thread::{self, Thread, Wakeup};
use crowd::Crowd;
pub(crate) use waiting::{wait_until, wait_until_notified};

/// A waiter's place in line. Tickets rise from the front to the back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

/// A waiter is a thread, unless it has to bring more with it.
pub(crate) struct WaitQueue<W = Thread> {
    /// Most lines never hold more than one waiter, and those allocate nothing.
    first: Option<(Ticket, W)>,
    /// Empty if there is no first.
    behind: Option<Box<Crowd<W>>>,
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
            first: None,
            behind: None,
            call_is_out: false,
            issued: 0,
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    pub(crate) fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.behind.as_ref().map_or(0, |crowd| crowd.len())
    }

    /// Puts a waiter at the back. It has just found nothing to take, so
    /// any call that is out no longer stands for anything.
    #[inline(always)]
    pub(crate) fn join_as(&mut self, waiter: W) -> Ticket {
        self.call_is_out = false;
        self.issued += 1;
        let ticket = Ticket(self.issued);
        match self.first {
            None => self.first = Some((ticket, waiter)),
            Some(_) => self.join_the_crowd(ticket, waiter),
        }
        ticket
    }

    #[inline(never)]
    fn join_the_crowd(&mut self, ticket: Ticket, waiter: W) {
        self.behind.get_or_insert_default().push(ticket, waiter);
    }

    #[inline(always)]
    fn is_first(&self, ticket: Ticket) -> bool {
        self.first.as_ref().is_some_and(|first| first.0 == ticket)
    }

    #[inline]
    pub(crate) fn contains(&self, ticket: Ticket) -> bool {
        self.is_first(ticket)
            || self
                .behind
                .as_ref()
                .is_some_and(|crowd| crowd.contains(ticket))
    }

    /// Takes a waiter out of the line, if it is still there.
    #[inline(always)]
    pub(crate) fn take(&mut self, ticket: Ticket) -> Option<W> {
        match self.is_first(ticket) {
            true => self.take_first(),
            false => self.behind.as_mut()?.take(ticket),
        }
    }

    #[inline(always)]
    fn take_first(&mut self) -> Option<W> {
        let (_, waiter) = self.first.take()?;
        if let Some(crowd) = &mut self.behind {
            self.first = crowd.pop_front();
        }
        Some(waiter)
    }

    /// The waiters, from the front.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Ticket, &W)> {
        let first = self.first.iter().map(|(ticket, waiter)| (*ticket, waiter));
        first.chain(self.behind.iter().flat_map(|crowd| crowd.iter()))
    }
}

impl WaitQueue {
    /// Puts the calling thread at the back.
    #[inline(always)]
    pub(crate) fn join(&mut self) -> Ticket {
        self.join_as(thread::borrow_own_handle())
    }

    /// Leaves the line. Returns `false` if the waiter had been notified.
    #[inline(always)]
    pub(crate) fn leave(&mut self, ticket: Ticket) -> bool {
        self.take(ticket).map(thread::return_own_handle).is_some()
    }

    /// Removes the waiter that has waited longest, for the caller to wake.
    #[inline]
    #[must_use]
    pub(crate) fn notify_oldest(&mut self) -> Option<Thread> {
        self.take_first()
    }

    /// Removes the waiter that came last, for the caller to wake.
    #[must_use]
    pub(crate) fn notify_newest(&mut self) -> Option<Thread> {
        let last = self.behind.as_mut().and_then(|crowd| crowd.pop_back());
        last.or_else(|| self.take_first())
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
        match &self.first {
            Some((ticket, first)) if !first.is_stranded() => Some((*ticket, first)),
            Some(_) => self.next_past_the_stranded(),
            None => None,
        }
    }

    #[cold]
    fn next_past_the_stranded(&self) -> Option<(Ticket, &Thread)> {
        let able = self.iter().find(|waiter| !waiter.1.is_stranded());
        able.or_else(|| self.iter().next())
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
        match &self.first {
            Some(_) if self.call_is_out => None,
            Some((_, first)) if !first.is_stranded() => {
                self.call_is_out = true;
                Some(first.begin_wake())
            }
            Some(_) => self.call_past_the_stranded(),
            None => None,
        }
    }

    #[cold]
    fn call_past_the_stranded(&mut self) -> Option<Wakeup> {
        let (_, next) = self.next_past_the_stranded()?;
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
