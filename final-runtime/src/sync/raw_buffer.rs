//! The buffered channel protocol: a queue of messages and two lines of waiters.
//!
//! A send calls the next receiver, and a receive the next sender. A waiter tries for
//! itself when it runs. Whether it then gets on, gives up, or is a select that takes another
//! arm, on leaving it calls the next of its own line if there is something left for that one.
//!
//! **Orderings.** Everything is under one lock.
//!
//! Loom models: `channel`, `select`.

use std::collections::VecDeque;

use super::raw_channel::{Failure, Sent, WOULD_WAIT};
use crate::rt::park::{Ticket, Wait, WaitError, WaitQueue};
use crate::rt::task::Wakeup;
use crate::util::shim::{Lock, LockGuard};

/// An emptied queue with more room than this gives it back.
const KEPT_ROOM: usize = 4096;

pub(crate) struct Buffer<T> {
    state: Lock<State<T>>,
    capacity: Option<usize>,
}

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
        let state = Lock::new(State {
            messages: VecDeque::new(),
            capacity: capacity.unwrap_or(usize::MAX),
            senders: 1,
            receivers: 1,
            waiting_to_send: WaitQueue::new(),
            waiting_to_receive: WaitQueue::new(),
        });
        Self { state, capacity }
    }

    #[inline]
    pub(super) fn capacity(&self) -> Option<usize> {
        self.capacity
    }

    pub(super) fn len(&self) -> usize {
        self.state.lock().messages.len()
    }

    #[inline]
    pub(super) fn try_send(&self, message: T) -> Sent<T> {
        let state = self.state.lock();
        match state.sender_can_go() {
            true => put(state, message),
            false => Err((WOULD_WAIT, message)),
        }
    }

    #[inline(always)]
    pub(super) fn send(&self, message: T, wait: &Wait) -> Sent<T> {
        match self.wait_until(State::sender_can_go, |s| &mut s.waiting_to_send, wait) {
            Ok(state) => put(state, message),
            Err(error) => Err((Failure::Wait(error), message)),
        }
    }

    #[inline]
    pub(super) fn try_recv(&self) -> Result<T, Failure> {
        let state = self.state.lock();
        match state.receiver_can_go() {
            true => take(state),
            false => Err(WOULD_WAIT),
        }
    }

    #[inline(always)]
    pub(super) fn recv(&self, wait: &Wait) -> Result<T, Failure> {
        let waited = self.wait_until(State::receiver_can_go, |s| &mut s.waiting_to_receive, wait);
        take(waited.map_err(Failure::Wait)?)
    }

    /// Waits in `line` until `can_go`, and returns with the state locked.
    #[inline(always)]
    fn wait_until(
        &self,
        can_go: impl Fn(&State<T>) -> bool,
        line: impl Fn(&mut State<T>) -> &mut WaitQueue,
        wait: &Wait,
    ) -> Result<LockGuard<'_, State<T>>, WaitError> {
        let mut state = self.state.lock();
        if can_go(&state) {
            return Ok(state);
        }
        let ticket = line(&mut state).join();
        loop {
            if let Err(error) = wait.check() {
                // It has just seen that there is nothing to pass on.
                line(&mut state).leave(ticket);
                return Err(error);
            }
            drop(state);
            wait.park();
            state = self.state.lock();
            line(&mut state).clear_pending_wake();
            if can_go(&state) {
                line(&mut state).leave(ticket);
                return Ok(state);
            }
        }
    }

    pub(super) fn add_waiting_sender(&self) -> Option<Ticket> {
        let mut state = self.state.lock();
        (!state.sender_can_go()).then(|| state.waiting_to_send.join())
    }

    pub(super) fn add_waiting_receiver(&self) -> Option<Ticket> {
        let mut state = self.state.lock();
        (!state.receiver_can_go()).then(|| state.waiting_to_receive.join())
    }

    pub(super) fn withdraw_sender(&self, ticket: Ticket) {
        self.withdraw(|state| &mut state.waiting_to_send, ticket);
    }

    pub(super) fn withdraw_receiver(&self, ticket: Ticket) {
        self.withdraw(|state| &mut state.waiting_to_receive, ticket);
    }

    fn withdraw(&self, line: impl Fn(&mut State<T>) -> &mut WaitQueue, ticket: Ticket) {
        let mut state = self.state.lock();
        line(&mut state).clear_pending_wake();
        line(&mut state).leave(ticket);
        unlock(state);
    }

    pub(super) fn add_sender(&self) {
        self.state.lock().senders += 1;
    }

    pub(super) fn add_receiver(&self) {
        self.state.lock().receivers += 1;
    }

    pub(super) fn drop_sender(&self) {
        let mut state = self.state.lock();
        state.senders -= 1;
        unlock(state);
    }

    /// The last receiver drops the messages that nobody will read, as in std.
    pub(super) fn drop_receiver(&self) {
        let mut state = self.state.lock();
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
        self.waiting_to_send.needs_wake() && self.sender_can_go()
    }

    #[inline]
    fn has_receiver_to_call(&self) -> bool {
        self.waiting_to_receive.needs_wake() && self.receiver_can_go()
    }
}

/// Follows `sender_can_go`.
#[inline(always)]
fn put<T>(mut state: LockGuard<'_, State<T>>, message: T) -> Sent<T> {
    if state.receivers == 0 {
        unlock(state);
        return Err((Failure::Disconnected, message));
    }
    state.messages.push_back(message);
    match state.has_sender_to_call() {
        true => unlock(state),
        false => unlock_and_call(state, |state| &mut state.waiting_to_receive),
    }
    Ok(())
}

/// Follows `receiver_can_go`.
#[inline(always)]
fn take<T>(mut state: LockGuard<'_, State<T>>) -> Result<T, Failure> {
    let Some(message) = state.messages.pop_front() else {
        unlock(state);
        return Err(Failure::Disconnected);
    };
    if state.messages.capacity() > KEPT_ROOM && state.messages.is_empty() {
        state.messages.shrink_to(KEPT_ROOM);
    }
    match state.has_receiver_to_call() {
        true => unlock(state),
        false => unlock_and_call(state, |state| &mut state.waiting_to_send),
    }
    Ok(message)
}

/// The usual end of an operation, which has made way for the first of `line` and nobody else.
#[inline(always)]
fn unlock_and_call<T>(
    mut state: LockGuard<'_, State<T>>,
    line: impl Fn(&mut State<T>) -> &mut WaitQueue,
) {
    if let Some(called) = line(&mut state).wake_one() {
        drop(state);
        called.wake();
    }
}

/// Unlocks, and wakes whoever could now get on.
#[inline(never)]
fn unlock<T>(mut state: LockGuard<'_, State<T>>) {
    let receiver = state
        .receiver_can_go()
        .then(|| state.waiting_to_receive.wake_one());
    let sender = state
        .sender_can_go()
        .then(|| state.waiting_to_send.wake_one());
    drop(state);
    let called = receiver.into_iter().chain(sender).flatten();
    called.for_each(Wakeup::wake);
}
