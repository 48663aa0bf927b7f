//! The channel protocol: a queue of messages and three lines of waiters.
//!
//! Every operation locks the state, makes its attempt, and on unlocking calls the
//! next waiter of each line that could now get on. A waiter tries for itself when it
//! runs, and one that gives up passes its call on in the same way.
//!
//! A channel of capacity zero is a **rendezvous**. If a receiver is waiting, a sender
//! leaves its message for it and goes on. Otherwise it puts the message on show and
//! waits, in the third line, until that is taken; if it gives up, it takes the message
//! back.
//!
//! **Orderings.** Everything is under one lock.
//!
//! Loom models: `channel`.

use std::collections::VecDeque;

use crate::shim::{Lock, LockGuard};
use crate::thread::{GaveUp, Thread, Wait};
use crate::wait_queue::WaitQueue;

/// An emptied queue with more room than this gives it back.
const KEPT_ROOM: usize = 4096;

pub(crate) struct RawChannel<T>(Lock<State<T>>);

struct State<T> {
    messages: VecDeque<T>,
    /// `usize::MAX` for no bound.
    capacity: usize,
    senders: usize,
    receivers: usize,
    waiting_to_send: WaitQueue,
    waiting_to_receive: WaitQueue,
    waiting_for_taker: WaitQueue,
    show: Show,
}

/// Whether the first of `messages` is on show at a rendezvous.
#[derive(PartialEq)]
enum Show {
    Nothing,
    Offered,
    /// Its sender has yet to notice.
    Taken,
}

/// Why an operation failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    Disconnected,
    GaveUp(GaveUp),
}

/// What the calls that never wait give where the others would wait.
const WOULD_WAIT: Failure = Failure::GaveUp(GaveUp::TimedOut);

impl<T> RawChannel<T> {
    /// A channel with one sender and one receiver.
    pub(crate) fn new(capacity: Option<usize>) -> Self {
        Self(Lock::new(State {
            messages: VecDeque::new(),
            capacity: capacity.unwrap_or(usize::MAX),
            senders: 1,
            receivers: 1,
            waiting_to_send: WaitQueue::new(),
            waiting_to_receive: WaitQueue::new(),
            waiting_for_taker: WaitQueue::new(),
            show: Show::Nothing,
        }))
    }

    #[inline]
    pub(crate) fn try_send(&self, message: T) -> Result<(), (Failure, T)> {
        let mut state = self.0.lock();
        if state.receivers == 0 {
            return Err((Failure::Disconnected, message));
        }
        if !state.has_room() {
            return Err((WOULD_WAIT, message));
        }
        state.messages.push_back(message);
        unlock(state);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn send(&self, message: T, wait: &Wait) -> Result<(), (Failure, T)> {
        let (mut state, waited) = self.wait_until(
            self.0.lock(),
            State::sender_can_go,
            |s| &mut s.waiting_to_send,
            wait,
        );
        let outcome = match waited {
            Err(gave_up) => Err((Failure::GaveUp(gave_up), message)),
            Ok(()) if state.receivers == 0 => Err((Failure::Disconnected, message)),
            Ok(()) if !state.has_room() => return self.show(state, message, wait),
            Ok(()) => {
                state.messages.push_back(message);
                Ok(())
            }
        };
        unlock(state);
        outcome
    }

    /// Sends at a rendezvous where no receiver is waiting.
    #[inline(never)]
    fn show(
        &self,
        mut state: LockGuard<'_, State<T>>,
        message: T,
        wait: &Wait,
    ) -> Result<(), (Failure, T)> {
        state.messages.push_back(message);
        state.show = Show::Offered;
        let (mut state, waited) = self.wait_until(
            state,
            State::show_is_over,
            |s| &mut s.waiting_for_taker,
            wait,
        );
        let outcome = match std::mem::replace(&mut state.show, Show::Nothing) {
            Show::Taken => Ok(()),
            _ => Err((
                waited.map_or_else(Failure::GaveUp, |()| Failure::Disconnected),
                state.messages.pop_front().expect("it is on show"),
            )),
        };
        unlock(state);
        outcome
    }

    #[inline]
    pub(crate) fn try_recv(&self) -> Result<T, Failure> {
        let mut state = self.0.lock();
        let outcome = state.take().ok_or(match state.senders {
            0 => Failure::Disconnected,
            _ => WOULD_WAIT,
        });
        unlock(state);
        outcome
    }

    #[inline(always)]
    pub(crate) fn recv(&self, wait: &Wait) -> Result<T, Failure> {
        let (mut state, waited) = self.wait_until(
            self.0.lock(),
            State::receiver_can_go,
            |s| &mut s.waiting_to_receive,
            wait,
        );
        let outcome = state.take();
        unlock(state);
        outcome.ok_or(waited.map_or_else(Failure::GaveUp, |()| Failure::Disconnected))
    }

    /// Waits in `line` until `can_go`. The state is locked before and after.
    #[inline(always)]
    fn wait_until<'a>(
        &'a self,
        mut state: LockGuard<'a, State<T>>,
        can_go: impl Fn(&State<T>) -> bool,
        line: impl Fn(&mut State<T>) -> &mut WaitQueue,
        wait: &Wait,
    ) -> (LockGuard<'a, State<T>>, Result<(), GaveUp>) {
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

    pub(crate) fn add_sender(&self) {
        self.0.lock().senders += 1;
    }

    pub(crate) fn drop_sender(&self) {
        let mut state = self.0.lock();
        state.senders -= 1;
        unlock(state);
    }

    /// The last receiver drops the messages that nobody will read, as in std.
    pub(crate) fn drop_receiver(&self) {
        let mut state = self.0.lock();
        state.receivers -= 1;
        let kept = usize::from(state.show == Show::Offered);
        let unread = (state.receivers == 0).then(|| state.messages.split_off(kept));
        unlock(state);
        // A message's destructor may use this very channel.
        drop(unread);
    }
}

impl<T> State<T> {
    /// Whether a sender can leave a message and go on.
    #[inline]
    fn has_room(&self) -> bool {
        let room = match self.capacity {
            0 => self.waiting_to_receive.len(),
            capacity => capacity,
        };
        self.messages.len() < room
    }

    #[inline]
    fn sender_can_go(&self) -> bool {
        let can_show = || self.messages.is_empty() && self.show == Show::Nothing;
        self.has_room() || self.receivers == 0 || can_show()
    }

    #[inline]
    fn receiver_can_go(&self) -> bool {
        !self.messages.is_empty() || self.senders == 0
    }

    #[inline]
    fn show_is_over(&self) -> bool {
        self.show == Show::Taken || self.receivers == 0
    }

    #[inline]
    fn take(&mut self) -> Option<T> {
        let message = self.messages.pop_front()?;
        if self.show == Show::Offered {
            self.show = Show::Taken;
        }
        if self.messages.is_empty() && self.messages.capacity() > KEPT_ROOM {
            self.messages.shrink_to(KEPT_ROOM);
        }
        Some(message)
    }
}

/// Unlocks, and wakes whoever could now get on.
#[inline]
fn unlock<T>(mut state: LockGuard<'_, State<T>>) {
    let mut called: [Option<Thread>; 3] = [None, None, None];
    if !state.waiting_to_receive.is_empty() && state.receiver_can_go() {
        called[0] = state.waiting_to_receive.call_next();
    }
    if !state.waiting_to_send.is_empty() && state.sender_can_go() {
        called[1] = state.waiting_to_send.call_next();
    }
    if !state.waiting_for_taker.is_empty() && state.show_is_over() {
        called[2] = state.waiting_for_taker.call_next();
    }
    drop(state);
    for thread in called.into_iter().flatten() {
        thread.wake();
    }
}
