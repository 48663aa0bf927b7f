//! A channel is one of two protocols: a buffer, or at capacity zero a rendezvous.
//!
//! Loom models: `channel`, `select`.

use super::raw_buffer::Buffer;
use super::raw_rendezvous::Rendezvous;
use super::raw_select::Choice;
use crate::rt::park::{Ticket, Wait, WaitError};

/// It shares no cache line with other data, which other carriers may be using.
#[repr(align(128))]
pub(crate) enum RawChannel<T> {
    Buffer(Buffer<T>),
    Rendezvous(Rendezvous<T>),
}

/// Why an operation failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    Disconnected,
    Wait(WaitError),
}

/// The failure of a `try_` call that would have had to wait.
pub(crate) const WOULD_WAIT: Failure = Failure::Wait(WaitError::TimedOut);

/// A message that was not sent comes back.
pub(crate) type Sent<T> = Result<(), (Failure, T)>;

macro_rules! either {
    ($channel:ident.$($call:tt)*) => {
        match $channel {
            Self::Buffer(buffer) => buffer.$($call)*,
            Self::Rendezvous(rendezvous) => rendezvous.$($call)*,
        }
    };
}

impl<T> RawChannel<T> {
    /// A channel with one sender and one receiver.
    pub(crate) fn new(capacity: Option<usize>) -> Self {
        match capacity {
            Some(0) => Self::Rendezvous(Rendezvous::new()),
            _ => Self::Buffer(Buffer::new(capacity)),
        }
    }

    pub(crate) fn capacity(&self) -> Option<usize> {
        match self {
            Self::Buffer(buffer) => buffer.capacity(),
            Self::Rendezvous(_) => Some(0),
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Buffer(buffer) => buffer.len(),
            Self::Rendezvous(_) => 0,
        }
    }

    #[inline]
    pub(crate) fn try_send(&self, message: T) -> Sent<T> {
        either!(self.try_send(message))
    }

    #[inline]
    pub(crate) fn send(&self, message: T, wait: &Wait) -> Sent<T> {
        either!(self.send(message, wait))
    }

    #[inline]
    pub(crate) fn try_recv(&self) -> Result<T, Failure> {
        either!(self.try_recv())
    }

    #[inline]
    pub(crate) fn recv(&self, wait: &Wait) -> Result<T, Failure> {
        either!(self.recv(wait))
    }

    /// Joins the senders' wait queue for a select, unless a send is worth trying now. A
    /// rendezvous takes the message, so that a receiver can complete the send.
    pub(crate) fn add_waiting_sender(
        &self,
        message: &mut Option<T>,
        choice: &Choice,
    ) -> Option<Ticket> {
        match self {
            Self::Buffer(buffer) => buffer.add_waiting_sender(),
            Self::Rendezvous(rendezvous) => rendezvous.add_waiting_sender(message, choice),
        }
    }

    /// Leaves that queue, and puts the message back unless a receiver has taken it.
    pub(crate) fn withdraw_sender(&self, ticket: Ticket, message: &mut Option<T>) {
        match self {
            Self::Buffer(buffer) => buffer.withdraw_sender(ticket),
            Self::Rendezvous(rendezvous) => *message = rendezvous.withdraw_sender(ticket),
        }
    }

    /// Joins the receivers' wait queue for a select, unless a receive is worth trying now.
    pub(crate) fn add_waiting_receiver(&self, choice: &Choice) -> Option<Ticket> {
        match self {
            Self::Buffer(buffer) => buffer.add_waiting_receiver(),
            Self::Rendezvous(rendezvous) => rendezvous.add_waiting_receiver(choice),
        }
    }

    /// Leaves that queue, with the message if a sender has handed one over.
    pub(crate) fn withdraw_receiver(&self, ticket: Ticket) -> Option<T> {
        match self {
            Self::Buffer(buffer) => {
                buffer.withdraw_receiver(ticket);
                None
            }
            Self::Rendezvous(rendezvous) => rendezvous.withdraw_receiver(ticket),
        }
    }

    pub(crate) fn add_sender(&self) {
        either!(self.add_sender());
    }

    pub(crate) fn add_receiver(&self) {
        either!(self.add_receiver());
    }

    pub(crate) fn drop_sender(&self) {
        either!(self.drop_sender());
    }

    pub(crate) fn drop_receiver(&self) {
        either!(self.drop_receiver());
    }
}
