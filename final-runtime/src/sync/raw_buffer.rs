//! The buffered channel protocol: a queue of messages and two lines of waiters.
//!
//! Every operation locks the state, makes its attempt, and on unlocking calls the
//! next waiter of each line that could now get on. A waiter tries for itself when it
//! runs. One that gives up, or a select that takes another arm, passes its call on in
//! the same way.
//!
//! **Orderings.** Everything is under one lock.
//!
//! Loom models: `channel`, `select`.

use std::collections::VecDeque;

use super::raw_channel::{Failure, Sent, WOULD_WAIT};
use crate::shim::{Lock, LockGuard};
use crate::thread::{GaveUp, Wait, Wakeup};
use crate::wait_queue::{Ticket, WaitQueue};

/// An emptied queue with more room than this gives it back.
const KEPT_ROOM: usize = 4096;

pub(crate) struct Buffer<T>(Lock<State<T>>);

struct State<T> {
    messages: VecDeque<T>,
    /// `usize::MAX` for no bound.
    capacity: usize,
    senders: usize,
    receivers: usize,
    waiting_to_send: WaitQueue,
    waiting_to_receive: WaitQueue,
}

impl<T> Buffer<T> {
    pub(super) fn new(capacity: Option<usize>) -> Self {
        Self(Lock::new(State {
            messages: VecDeque::new(),
            capacity: capacity.unwrap_or(usize::MAX),
            senders: 1,
            receivers: 1,
            waiting_to_send: WaitQueue::new(),
            waiting_to_receive: WaitQueue::new(),
        }))
    }

    pub(super) fn capacity(&self) -> Option<usize> {
        Some(self.0.lock().capacity).filter(|&capacity| capacity != usize::MAX)
    }

    pub(super) fn len(&self) -> usize {
        self.0.lock().messages.len()
    }

    #[inline]
    pub(super) fn try_send(&self, message: T) -> Sent<T> {
        let mut state = self.0.lock();
        if !state.sender_can_go() {
            return Err((WOULD_WAIT, message));
        }
        let outcome = state.put(message);
        unlock(state);
        outcome
    }

    #[inline(always)]
    pub(super) fn send(&self, message: T, wait: &Wait) -> Sent<T> {
        let (mut state, waited) =
            self.wait_until(State::sender_can_go, |s| &mut s.waiting_to_send, wait);
        let outcome = match waited {
            Ok(()) => state.put(message),
            Err(gave_up) => Err((Failure::GaveUp(gave_up), message)),
        };
        unlock(state);
        outcome
    }

    #[inline]
    pub(super) fn try_recv(&self) -> Result<T, Failure> {
        let mut state = self.0.lock();
        if !state.receiver_can_go() {
            return Err(WOULD_WAIT);
        }
        let outcome = state.take();
        unlock(state);
        outcome
    }

    #[inline(always)]
    pub(super) fn recv(&self, wait: &Wait) -> Result<T, Failure> {
        let (mut state, waited) =
            self.wait_until(State::receiver_can_go, |s| &mut s.waiting_to_receive, wait);
        let outcome = waited.map_err(Failure::GaveUp).and_then(|()| state.take());
        unlock(state);
        outcome
    }

    /// Waits in `line` until `can_go`, and returns with the state locked.
    #[inline(always)]
    fn wait_until(
        &self,
        can_go: impl Fn(&State<T>) -> bool,
        line: impl Fn(&mut State<T>) -> &mut WaitQueue,
        wait: &Wait,
    ) -> (LockGuard<'_, State<T>>, Result<(), GaveUp>) {
        let mut state = self.0.lock();
        if can_go(&state) {
            return (state, Ok(()));
        }
        let ticket = line(&mut state).join();
        let outcome = loop {
            if let Err(gave_up) = wait.check() {
                break Err(gave_up);
            }
            unlock(state);
            wait.park();
            state = self.0.lock();
            line(&mut state).answer_call();
            if can_go(&state) {
                break Ok(());
            }
        };
        line(&mut state).leave(ticket);
        (state, outcome)
    }

    pub(super) fn enrol_sender(&self) -> Option<Ticket> {
        let mut state = self.0.lock();
        (!state.sender_can_go()).then(|| state.waiting_to_send.join())
    }

    pub(super) fn enrol_receiver(&self) -> Option<Ticket> {
        let mut state = self.0.lock();
        (!state.receiver_can_go()).then(|| state.waiting_to_receive.join())
    }

    pub(super) fn withdraw_sender(&self, ticket: Ticket) {
        self.withdraw(|state| &mut state.waiting_to_send, ticket);
    }

    pub(super) fn withdraw_receiver(&self, ticket: Ticket) {
        self.withdraw(|state| &mut state.waiting_to_receive, ticket);
    }

    fn withdraw(&self, line: impl Fn(&mut State<T>) -> &mut WaitQueue, ticket: Ticket) {
        let mut state = self.0.lock();
        line(&mut state).answer_call();
        line(&mut state).leave(ticket);
        unlock(state);
    }

    pub(super) fn add_sender(&self) {
        self.0.lock().senders += 1;
    }

    pub(super) fn add_receiver(&self) {
        self.0.lock().receivers += 1;
    }

    pub(super) fn drop_sender(&self) {
        let mut state = self.0.lock();
        state.senders -= 1;
        unlock(state);
    }

    /// The last receiver drops the messages that nobody will read, as in std.
    pub(super) fn drop_receiver(&self) {
        let mut state = self.0.lock();
        state.receivers -= 1;
        let unread = (state.receivers == 0).then(|| std::mem::take(&mut state.messages));
        unlock(state);
        // A message's destructor may use this very channel.
        drop(unread);
    }
}

impl<T> State<T> {
    #[inline]
    fn sender_can_go(&self) -> bool {
        self.messages.len() < self.capacity || self.receivers == 0
    }

    #[inline]
    fn receiver_can_go(&self) -> bool {
        !self.messages.is_empty() || self.senders == 0
    }

    #[inline]
    fn has_sender_to_call(&self) -> bool {
        self.waiting_to_send.has_uncalled() && self.sender_can_go()
    }

    #[inline]
    fn has_receiver_to_call(&self) -> bool {
        self.waiting_to_receive.has_uncalled() && self.receiver_can_go()
    }

    /// Follows `sender_can_go`.
    #[inline]
    fn put(&mut self, message: T) -> Sent<T> {
        if self.receivers == 0 {
            return Err((Failure::Disconnected, message));
        }
        self.messages.push_back(message);
        Ok(())
    }

    /// Follows `receiver_can_go`.
    #[inline]
    fn take(&mut self) -> Result<T, Failure> {
        let message = self.messages.pop_front().ok_or(Failure::Disconnected)?;
        if self.messages.is_empty() && self.messages.capacity() > KEPT_ROOM {
            self.messages.shrink_to(KEPT_ROOM);
        }
        Ok(message)
    }
}

/// Unlocks, and wakes whoever could now get on.
#[inline(always)]
fn unlock<T>(state: LockGuard<'_, State<T>>) {
    if state.has_receiver_to_call() || state.has_sender_to_call() {
        unlock_and_call(state);
    }
}

fn unlock_and_call<T>(mut state: LockGuard<'_, State<T>>) {
    let line = match (state.has_receiver_to_call(), state.has_sender_to_call()) {
        (true, true) => return unlock_and_call_both(state),
        (true, false) => &mut state.waiting_to_receive,
        (false, _) => &mut state.waiting_to_send,
    };
    if let Some(called) = line.call_next() {
        drop(state);
        called.wake();
    }
}

#[cold]
fn unlock_and_call_both<T>(mut state: LockGuard<'_, State<T>>) {
    let called = [
        state.waiting_to_receive.call_next(),
        state.waiting_to_send.call_next(),
    ];
    drop(state);
    called.into_iter().flatten().for_each(Wakeup::wake);
}
