//! The queue of waiting threads behind every lock, channel and socket.
//!
//! It is a plain data structure. Its owner keeps it under the same lock as the condition that is
//! waited for. So testing the condition and joining the queue are one step, and no wake-up can
//! fall between them. The entries are on the heap, never on a waiter's stack.
//!
//! There are two ways to wake a waiter:
//!
//! - **`notify_oldest`** and **`wake_all`** remove it, so a waiter learns from
//!   [`WaitQueue::contains`] whether the event happened. That suits a condition variable.
//! - **`wake_one`** leaves it in its place, to try for something that a running thread may take
//!   first. One such wake is pending at a time, and a waiter that leaves wakes the next if there
//!   is more to take. So a hundred free slots in a channel do not wake a hundred senders, of which
//!   the first would fill them all.
//!
//! Loom models: `mutex`, `condvar`, `barrier`, `once`, `channel`, `readiness`.

mod list;
#[cfg(all(test, not(loom)))]
mod tests;
mod waiting;

use crate::rt::task::{self, Thread, Wakeup};
pub(crate) use list::WaitList;
pub(crate) use waiting::{wait_until, wait_until_notified};

/// A waiter's place in the queue. Tickets rise from the front to the back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

/// A waiter is a thread, unless it has to bring more with it.
pub(crate) struct WaitQueue<W = Thread> {
    /// Most queues never hold more than one waiter, and those allocate nothing.
    first: Option<(Ticket, W)>,
    /// Empty if there is no first.
    behind: Option<Box<WaitList<W>>>,
    /// Whether `wake_one` has woken a waiter, and none has come to look since.
    wake_is_pending: bool,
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
            wake_is_pending: false,
            issued: 0,
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    pub(crate) fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.behind.as_ref().map_or(0, |list| list.len())
    }

    /// Puts a waiter at the back. It has just found nothing to take, so
    /// a wake that is pending no longer stands for anything.
    #[inline]
    pub(crate) fn join_as(&mut self, waiter: W) -> Ticket {
        self.wake_is_pending = false;
        self.issued += 1;
        let ticket = Ticket(self.issued);
        match self.first {
            None => self.first = Some((ticket, waiter)),
            Some(_) => self.join_behind(ticket, waiter),
        }
        ticket
    }

    #[inline(never)]
    fn join_behind(&mut self, ticket: Ticket, waiter: W) {
        self.behind.get_or_insert_default().push(ticket, waiter);
    }

    #[inline]
    fn is_first(&self, ticket: Ticket) -> bool {
        self.first.as_ref().is_some_and(|first| first.0 == ticket)
    }

    #[inline]
    pub(crate) fn contains(&self, ticket: Ticket) -> bool {
        self.is_first(ticket)
            || self
                .behind
                .as_ref()
                .is_some_and(|list| list.contains(ticket))
    }

    /// Takes a waiter out of the queue, if it is still there.
    #[inline]
    pub(crate) fn take(&mut self, ticket: Ticket) -> Option<W> {
        if self.is_first(ticket) {
            self.take_first()
        } else {
            self.behind.as_mut()?.take(ticket)
        }
    }

    #[inline]
    fn take_first(&mut self) -> Option<W> {
        let (_, waiter) = self.first.take()?;
        if let Some(list) = &mut self.behind {
            self.first = list.pop_front();
        }
        Some(waiter)
    }

    /// The waiters, from the front.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Ticket, &W)> {
        let first = self.first.iter().map(|(ticket, waiter)| (*ticket, waiter));
        first.chain(self.behind.iter().flat_map(|list| list.iter()))
    }
}

impl WaitQueue {
    /// Puts the calling thread at the back.
    #[inline]
    pub(crate) fn join(&mut self) -> Ticket {
        self.join_as(task::borrow_own_handle())
    }

    /// Leaves the queue. Returns `false` if the waiter had been notified.
    #[inline]
    pub(crate) fn leave(&mut self, ticket: Ticket) -> bool {
        self.take(ticket).map(task::return_own_handle).is_some()
    }

    /// Removes the waiter that has waited longest, for the caller to wake.
    #[inline]
    #[must_use]
    pub(crate) fn notify_oldest(&mut self) -> Option<Thread> {
        self.take_first()
    }

    /// Removes and wakes every waiter.
    #[inline]
    pub(crate) fn wake_all(&mut self) {
        while let Some(thread) = self.notify_oldest() {
            thread.wake();
        }
    }

    /// The waiter that has waited longest.
    #[inline]
    pub(crate) fn front(&self) -> Option<(Ticket, &Thread)> {
        self.first
            .as_ref()
            .map(|(ticket, thread)| (*ticket, thread))
    }

    /// Whether [`Self::wake_one`] would give anyone.
    #[inline]
    pub(crate) fn needs_wake(&self) -> bool {
        !self.is_empty() && !self.wake_is_pending
    }

    /// The waiter for the caller to wake, unless one is on its way already.
    #[inline]
    #[must_use]
    pub(crate) fn wake_one(&mut self) -> Option<Wakeup> {
        let (_, first) = self.first.as_ref().filter(|_| !self.wake_is_pending)?;
        self.wake_is_pending = true;
        Some(first.begin_wake())
    }

    /// A waiter has woken, for whatever reason, and is about to look.
    #[inline]
    pub(crate) fn clear_pending_wake(&mut self) {
        self.wake_is_pending = false;
    }
}
