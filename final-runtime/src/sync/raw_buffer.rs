//! The buffered channel protocol: a queue of messages, and a wait queue for each end.
//!
//! A send wakes the first waiting receiver, and a receive wakes the first waiting sender. The woken
//! thread tries its operation again when it runs. It may succeed, give up, or be a select that
//! takes another arm. In each case, as it leaves its wait queue, it wakes the next waiter there if
//! that one could now succeed.
//!
//! **Orderings.** Everything is under one lock.
//!
//! Loom models: `channel`, `select`.

use std::collections::VecDeque;

use super::raw_channel::{Failure, Sent, WOULD_WAIT};
use crate::rt::park::{Ticket, Wait, WaitError, WaitQueue};
use crate::util::shim::{Lock, LockGuard};

/// A queue that becomes empty shrinks its allocation to this many messages.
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
        if state.sender_can_go() {
            put(state, message)
        } else {
            Err((WOULD_WAIT, message))
        }
    }

    #[inline]
    pub(super) fn send(&self, message: T, wait: &Wait) -> Sent<T> {
        match self.wait_until(State::sender_can_go, |s| &mut s.waiting_to_send, wait) {
            Ok(state) => put(state, message),
            Err(error) => Err((Failure::Wait(error), message)),
        }
    }

    #[inline]
    pub(super) fn try_recv(&self) -> Result<T, Failure> {
        let state = self.state.lock();
        if state.receiver_can_go() {
            take(state)
        } else {
            Err(WOULD_WAIT)
        }
    }

    #[inline]
    pub(super) fn recv(&self, wait: &Wait) -> Result<T, Failure> {
        let waited = self.wait_until(State::receiver_can_go, |s| &mut s.waiting_to_receive, wait);
        take(waited.map_err(Failure::Wait)?)
    }

    /// Waits among `waiters` until `can_go`, and returns with the state locked.
    #[inline]
    fn wait_until(
        &self,
        can_go: impl Fn(&State<T>) -> bool,
        waiters: impl Fn(&mut State<T>) -> &mut WaitQueue,
        wait: &Wait,
    ) -> Result<LockGuard<'_, State<T>>, WaitError> {
        let mut state = self.state.lock();
        if can_go(&state) {
            return Ok(state);
        }
        let ticket = waiters(&mut state).join();
        loop {
            if let Err(error) = wait.check() {
                // `can_go` has just been false, so there is no reason to wake the next waiter.
                waiters(&mut state).leave(ticket);
                return Err(error);
            }
            drop(state);
            wait.park();
            state = self.state.lock();
            waiters(&mut state).clear_pending_wake();
            if can_go(&state) {
                waiters(&mut state).leave(ticket);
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

    fn withdraw(&self, waiters: impl Fn(&mut State<T>) -> &mut WaitQueue, ticket: Ticket) {
        let mut state = self.state.lock();
        waiters(&mut state).clear_pending_wake();
        waiters(&mut state).leave(ticket);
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
    fn has_sender_to_wake(&self) -> bool {
        self.waiting_to_send.needs_wake() && self.sender_can_go()
    }

    #[inline]
    fn has_receiver_to_wake(&self) -> bool {
        self.waiting_to_receive.needs_wake() && self.receiver_can_go()
    }
}

/// Completes a send. The caller has checked `sender_can_go`.
#[inline]
fn put<T>(mut state: LockGuard<'_, State<T>>, message: T) -> Sent<T> {
    if state.receivers == 0 {
        unlock(state);
        return Err((Failure::Disconnected, message));
    }
    state.messages.push_back(message);
    if state.has_sender_to_wake() {
        unlock(state)
    } else {
        unlock_and_wake_one(state, |state| &mut state.waiting_to_receive)
    }
    Ok(())
}

/// Completes a receive. The caller has checked `receiver_can_go`.
#[inline]
fn take<T>(mut state: LockGuard<'_, State<T>>) -> Result<T, Failure> {
    let Some(message) = state.messages.pop_front() else {
        unlock(state);
        return Err(Failure::Disconnected);
    };
    if state.messages.capacity() > KEPT_ROOM && state.messages.is_empty() {
        state.messages.shrink_to(KEPT_ROOM);
    }
    if state.has_receiver_to_wake() {
        unlock(state)
    } else {
        unlock_and_wake_one(state, |state| &mut state.waiting_to_send)
    }
    Ok(message)
}

/// Unlocks after an operation that lets only the first of `waiters` proceed, as most do.
#[inline]
fn unlock_and_wake_one<T>(
    mut state: LockGuard<'_, State<T>>,
    waiters: impl Fn(&mut State<T>) -> &mut WaitQueue,
) {
    if let Some(woken) = waiters(&mut state).wake_one() {
        drop(state);
        woken.wake();
    }
}

/// Unlocks, and wakes the first receiver and the first sender if they can now proceed. It is not
/// inlined, which keeps the usual path of a send or a receive short.
#[inline(never)]
fn unlock<T>(mut state: LockGuard<'_, State<T>>) {
    let receiver = state
        .receiver_can_go()
        .then(|| state.waiting_to_receive.wake_one());
    let sender = state
        .sender_can_go()
        .then(|| state.waiting_to_send.wake_one());
    drop(state);
    if let Some(Some(receiver)) = receiver {
        receiver.wake();
    }
    if let Some(Some(sender)) = sender {
        sender.wake();
    }
}
