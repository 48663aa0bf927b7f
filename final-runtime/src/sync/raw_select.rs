//! The select protocol: of several operations, exactly one happens.
//!
//! A select repeats three steps, and holds one lock at a time:
//!
//! 1. **Attempt** each arm, as a `try_` call would. The first to succeed ends the select.
//! 2. **Join** each arm's wait queue, and park. If an arm has become ready since its attempt, the
//!    select does not park. So no event is lost between the two steps.
//! 3. **Withdraw** from every queue. A wake-up that the select does not use goes to the next waiter.
//!
//! A buffer or a socket only wakes the select, which then attempts the arm again. That cannot work
//! at a rendezvous, where two selects would each wait for the other to act. There the partner
//! completes the arm, after it has won the select's [`Claim`]. A select makes attempts only while
//! it is in no queue, and its claim can be won only once, so two arms never both happen.
//!
//! **Orderings.** The claim only picks a winner. The message, and the fact that it has passed, are
//! ordered by the lock of the winner's channel.
//!
//! Loom models: `select`.

use std::cell::OnceCell;
use std::sync::Arc;

use super::raw_channel::{Failure, RawChannel, Sent};
use crate::rt::park::{Ticket, Wait, WaitError};
use crate::util::shim::AtomicBool;
use crate::util::shim::Ordering::Relaxed;

/// One operation of a select. It keeps its own outcome.
pub(crate) trait Arm {
    /// Returns whether the operation has now happened.
    fn attempt(&mut self) -> bool;

    /// Arranges for this thread to be woken. Returns `false` if it should attempt again
    /// instead.
    fn add_waiter(&mut self, choice: &Choice) -> bool;

    /// Undoes `add_waiter`, if there is anything to undo. Returns whether a partner has made
    /// the operation happen meanwhile.
    fn withdraw(&mut self) -> bool;

    /// Whether it makes the select a cancellation point.
    fn is_cancellation(&self) -> bool {
        false
    }
}

/// Waits for one arm to happen. The attempts begin at `first`, and wrap round.
#[inline]
pub(crate) fn select(
    arms: &mut [&mut dyn Arm],
    first: usize,
    wait: &Wait,
) -> Result<(), WaitError> {
    arms.rotate_left(first);
    let choice = Choice::default();
    while !arms.iter_mut().any(|arm| arm.attempt()) {
        wait.check()?;
        if arms.iter_mut().all(|arm| arm.add_waiter(&choice)) {
            wait.park();
        }
        let mut happened = false;
        for arm in &mut *arms {
            happened |= arm.withdraw();
        }
        if happened {
            break;
        }
    }
    Ok(())
}

/// A select's own view of its claim, which is allocated only if a rendezvous needs it.
#[derive(Default)]
pub(crate) struct Choice(OnceCell<Claim>);

/// The right to complete one arm of a waiting select.
#[derive(Clone, Default)]
pub(crate) struct Claim(Arc<AtomicBool>);

impl Choice {
    pub(crate) fn claim(&self) -> Claim {
        self.0.get_or_init(Claim::default).clone()
    }
}

impl Claim {
    pub(crate) fn win(&self) -> bool {
        !self.0.swap(true, Relaxed)
    }

    /// A select that sends and receives on one channel cannot be its own partner.
    pub(crate) fn is_open_to(&self, other: &Choice) -> bool {
        let is_own = |own: &Self| Arc::ptr_eq(&own.0, &self.0);
        !self.0.load(Relaxed) && !other.0.get().is_some_and(is_own)
    }
}

pub(crate) struct Receiving<'a, T> {
    channel: &'a RawChannel<T>,
    ticket: Option<Ticket>,
    pub(crate) outcome: Option<Result<T, Failure>>,
}

impl<'a, T> Receiving<'a, T> {
    pub(crate) fn new(channel: &'a RawChannel<T>) -> Self {
        Self {
            channel,
            ticket: None,
            outcome: None,
        }
    }
}

impl<T> Arm for Receiving<'_, T> {
    fn attempt(&mut self) -> bool {
        self.outcome = match self.channel.try_recv() {
            Err(Failure::Wait(_)) => None,
            outcome => Some(outcome),
        };
        self.outcome.is_some()
    }

    fn add_waiter(&mut self, choice: &Choice) -> bool {
        self.ticket = self.channel.add_waiting_receiver(choice);
        self.ticket.is_some()
    }

    fn withdraw(&mut self) -> bool {
        if let Some(ticket) = self.ticket.take() {
            self.outcome = self.channel.withdraw_receiver(ticket).map(Ok);
        }
        self.outcome.is_some()
    }
}

/// A send arm. If it has no message, it never happens.
pub(crate) struct Sending<'a, T> {
    channel: &'a RawChannel<T>,
    message: &'a mut Option<T>,
    ticket: Option<Ticket>,
    pub(crate) outcome: Option<Sent<T>>,
}

impl<'a, T> Sending<'a, T> {
    pub(crate) fn new(channel: &'a RawChannel<T>, message: &'a mut Option<T>) -> Self {
        Self {
            channel,
            message,
            ticket: None,
            outcome: None,
        }
    }
}

impl<T> Arm for Sending<'_, T> {
    fn attempt(&mut self) -> bool {
        match self.message.take().map(|it| self.channel.try_send(it)) {
            Some(Err((Failure::Wait(_), message))) => *self.message = Some(message),
            outcome => self.outcome = outcome,
        }
        self.outcome.is_some()
    }

    fn add_waiter(&mut self, choice: &Choice) -> bool {
        if self.message.is_none() {
            return true;
        }
        self.ticket = self.channel.add_waiting_sender(self.message, choice);
        self.ticket.is_some()
    }

    fn withdraw(&mut self) -> bool {
        if let Some(ticket) = self.ticket.take() {
            self.channel.withdraw_sender(ticket, self.message);
            self.outcome = self.message.is_none().then_some(Ok(()));
        }
        self.outcome.is_some()
    }
}
