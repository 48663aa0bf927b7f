//! The readiness protocol: no event is lost between a failed attempt and a park.
//!
//! An edge-triggered poller reports a change once. So there is no "ready" flag to
//! clear at the wrong moment, only a count of events. A thread reads the count,
//! makes its attempt, and on would-block parks until the count has moved. An event
//! that came after the attempt has moved it, whether or not the thread had parked.
//!
//! An event wakes only the thread that has waited longest. If that one leaves, and there may be
//! more to take, it wakes the next. So one connection does not wake a thousand acceptors. Those who
//! only observe, as `select!` does, take nothing, and every event wakes them all.
//!
//! A future leaves a waker where a thread would join the queue. A waker is a user's
//! code, so it is never woken or dropped under the lock.
//!
//! **Orderings.** The poller raises the count and wakes the queue under `waiters`,
//! and a thread compares the count and joins the queue under it. The lock orders
//! all of that. `others_wait` is set before the count is raised, so a thread that sees a new count
//! and no others knows that it has left the queue. The data itself travels through the kernel.
//!
//! Loom models: `readiness`.

use std::io::{self, ErrorKind};
use std::os::fd::RawFd;
use std::sync::Arc;

use crate::rt::park::{Ticket, Wait, WaitError, WaitQueue};
use crate::rt::poller::{Event, EventSink};
use crate::util::ForeignWaker;
use crate::util::shim::Ordering::{Acquire, Relaxed, Release};
use crate::util::shim::{AtomicBool, AtomicU64, Lock, LockGuard};

/// The count of events, as read before an attempt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Snapshot(u64);

/// A descriptor's readiness in each direction.
#[derive(Default)]
pub(crate) struct Interests {
    pub(crate) read: Readiness,
    pub(crate) write: Readiness,
}

impl EventSink for Interests {
    fn notify(&self, event: Event, wakers: &mut Vec<ForeignWaker>) {
        if event.readable || event.unusual {
            wakers.extend(self.read.signal(event.unusual));
        }
        if event.writable {
            wakers.extend(self.write.signal(false));
        }
    }
}

/// One direction of one descriptor.
#[derive(Default)]
pub(crate) struct Readiness {
    events: AtomicU64,
    /// One more than the count at which an attempt last emptied the descriptor.
    drained_before: AtomicU64,
    /// Whether there may be something to read that no new event will announce,
    /// such as the end of the stream behind its last bytes.
    unusual: AtomicBool,
    /// Whether the latest event left threads in the queue.
    others_wait: AtomicBool,
    waiters: Lock<Waiters>,
}

#[derive(Default)]
struct Waiters {
    queue: WaitQueue,
    /// Boxed, since every socket has two of these and few are used.
    observers: Option<Box<Observers>>,
    /// Whether a thread has its [`Turn`].
    is_taken: bool,
}

#[derive(Default)]
struct Observers {
    threads: WaitQueue,
    /// Each clone of the descriptor has one waker at most, under its number.
    wakers: Vec<(RawFd, ForeignWaker)>,
}

/// Stands for a thread that may have been woken in place of others. Unless it is forgotten, it
/// wakes the next of them when it is dropped.
struct Baton<'a>(&'a Readiness);

impl Drop for Baton<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.0.others_wait() {
            self.0.wake_next(&mut self.0.waiters.lock());
        }
    }
}

/// The right to make one call that blocks unless the descriptor is ready. Its end counts as an
/// event, for the threads that were refused meanwhile.
pub(crate) struct Turn {
    interests: Arc<Interests>,
    of: fn(&Interests) -> &Readiness,
}

impl Turn {
    /// Gives `None` if another thread has it.
    pub(crate) fn take(
        interests: &Arc<Interests>,
        of: fn(&Interests) -> &Readiness,
    ) -> Option<Self> {
        let was_taken = std::mem::replace(&mut of(interests).waiters.lock().is_taken, true);
        (!was_taken).then(|| Self {
            interests: Arc::clone(interests),
            of,
        })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let readiness = (self.of)(&self.interests);
        let mut waiters = readiness.waiters.lock();
        waiters.is_taken = false;
        readiness.wake_next(&mut waiters);
    }
}

impl Readiness {
    #[inline]
    pub(crate) fn events(&self) -> Snapshot {
        // Acquire pairs with `signal`, so that `unusual` is as new as the count.
        Snapshot(self.events.load(Acquire))
    }

    /// Repeats `attempt` until it gives something other than `WouldBlock`, or `wait` gives
    /// up. `drains` says whether a result shows that nothing is left for now.
    // ANCHOR: retry
    #[inline]
    pub(crate) fn retry<R>(
        &self,
        mut attempt: impl FnMut() -> io::Result<R>,
        drains: impl Fn(&R) -> bool,
        mut wait: impl FnMut(Snapshot) -> io::Result<Result<(), WaitError>>,
    ) -> io::Result<R> {
        let mut last_wait: Option<Result<(), WaitError>> = None;
        loop {
            let snapshot = self.events();
            if last_wait.is_some() || !self.is_drained(snapshot) {
                let baton = last_wait.map(|_| Baton(self));
                match attempt() {
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Err(would_block) if would_block.kind() == ErrorKind::WouldBlock => {
                        std::mem::forget(baton);
                        if let Some(Err(error)) = last_wait {
                            return Err(error.into_error(would_block));
                        }
                    }
                    result => {
                        if result.as_ref().is_ok_and(&drains) {
                            self.note_drained(snapshot);
                            std::mem::forget(baton);
                        }
                        return result;
                    }
                }
            }
            // After giving up there is one last attempt, since the poller may be
            // behind. It also supplies the operating system's own error.
            last_wait = Some(wait(snapshot)?);
        }
    }
    // ANCHOR_END: retry

    /// Lets [`retry`](Self::retry) skip its first attempt, until the next event.
    #[cfg(intercept)]
    pub(crate) fn expect_event(&self) {
        self.note_drained(self.events());
    }

    #[inline]
    pub(crate) fn is_unusual(&self) -> bool {
        self.unusual.load(Relaxed)
    }

    /// Notes that the attempt after `snapshot` succeeded and left nothing behind.
    #[inline]
    pub(crate) fn note_drained(&self, snapshot: Snapshot) {
        self.drained_before.store(snapshot.0 + 1, Relaxed);
    }

    /// Whether an attempt may be skipped, because anything that it could find is
    /// still to be announced. This saves a system call on each request.
    #[inline]
    pub(crate) fn is_drained(&self, snapshot: Snapshot) -> bool {
        self.drained_before.load(Relaxed) == snapshot.0 + 1 && !self.is_unusual()
    }

    // ANCHOR: wait
    /// Waits for an event later than `snapshot`. It is for [`retry`](Self::retry), which wakes
    /// the next thread.
    #[inline]
    pub(crate) fn wait_past(&self, snapshot: Snapshot, wait: &Wait) -> Result<(), WaitError> {
        let Some(ticket) = self.join_queue(snapshot) else {
            return Ok(());
        };
        loop {
            if let Err(error) = wait.check() {
                self.waiters.lock().queue.leave(ticket);
                return Err(error);
            }
            wait.park();
            if self.has_moved(snapshot) && self.was_chosen(ticket) {
                return Ok(());
            }
        }
    }
    // ANCHOR_END: wait

    #[inline]
    fn has_moved(&self, snapshot: Snapshot) -> bool {
        self.events().0 != snapshot.0
    }

    #[inline]
    pub(crate) fn others_wait(&self) -> bool {
        self.others_wait.load(Relaxed)
    }

    /// Whether an event has taken the caller out of the queue, given that there has been one.
    #[inline]
    fn was_chosen(&self, ticket: Ticket) -> bool {
        !self.others_wait() || !self.waiters.lock().queue.contains(ticket)
    }

    /// Takes the lock, unless there has been an event since `snapshot`.
    #[inline]
    fn lock_in_time(&self, snapshot: Snapshot) -> Option<LockGuard<'_, Waiters>> {
        let waiters = self.waiters.lock();
        (!self.has_moved(snapshot)).then_some(waiters)
    }

    #[inline]
    fn join_queue(&self, snapshot: Snapshot) -> Option<Ticket> {
        Some(self.lock_in_time(snapshot)?.queue.join())
    }

    /// Makes the caller an observer, unless there has been an event since `snapshot`.
    pub(crate) fn add_waiter(&self, snapshot: Snapshot) -> Option<Ticket> {
        let mut waiters = self.lock_in_time(snapshot)?;
        Some(waiters.observers.get_or_insert_default().threads.join())
    }

    /// Undoes [`add_waiter`](Self::add_waiter).
    pub(crate) fn withdraw(&self, ticket: Ticket) {
        if let Some(observers) = &mut self.waiters.lock().observers {
            observers.threads.leave(ticket);
        }
    }

    /// Replaces the waker of the clone with that `number`. Returns `false` instead if there has
    /// been an event since `snapshot`.
    pub(crate) fn set_waker(&self, snapshot: Snapshot, number: RawFd, waker: ForeignWaker) -> bool {
        self.remove_waker(number);
        let Some(mut waiters) = self.lock_in_time(snapshot) else {
            return false;
        };
        let observers = waiters.observers.get_or_insert_default();
        observers.wakers.push((number, waker));
        true
    }

    pub(crate) fn remove_waker(&self, number: RawFd) {
        let mut waiters = self.waiters.lock();
        let removed = waiters.observers.as_mut().and_then(|observers| {
            let index = observers.wakers.iter().position(|it| it.0 == number)?;
            Some(observers.wakers.swap_remove(index))
        });
        drop(waiters);
        drop(removed);
    }

    /// Announces an event. The wakers are for the caller to wake, once it holds no lock.
    #[must_use]
    #[inline]
    pub(crate) fn signal(&self, unusual: bool) -> Vec<ForeignWaker> {
        if unusual {
            self.unusual.store(true, Relaxed);
            return self.signal_all();
        }
        let mut waiters = self.waiters.lock();
        self.wake_next(&mut waiters);
        waiters.wake_observers()
    }

    /// As [`signal`](Self::signal), for an event that concerns every thread.
    #[must_use]
    pub(crate) fn signal_all(&self) -> Vec<ForeignWaker> {
        let mut waiters = self.waiters.lock();
        self.wake_next(&mut waiters);
        while !waiters.queue.is_empty() {
            self.wake_next(&mut waiters);
        }
        waiters.wake_observers()
    }

    /// Raises the count, and wakes the thread that has waited longest.
    #[inline]
    fn wake_next(&self, waiters: &mut Waiters) {
        let oldest = waiters.queue.notify_oldest();
        self.others_wait.store(!waiters.queue.is_empty(), Relaxed);
        self.events.fetch_add(1, Release);
        if let Some(thread) = oldest {
            thread.wake();
        }
    }
}

impl Waiters {
    #[inline]
    fn wake_observers(&mut self) -> Vec<ForeignWaker> {
        let Some(observers) = &mut self.observers else {
            return Vec::new();
        };
        observers.threads.wake_all();
        observers.wakers.drain(..).map(|(_, waker)| waker).collect()
    }
}
