//! Channels with many senders and many receivers. Each message goes to one receiver.
//!
//! [`mpsc`](super::mpsc) is these channels behind std's types, and both kinds work in
//! [`select!`](crate::select).
//!
//! ```
//! use final_runtime as vt;
//!
//! let (jobs, queue) = vt::sync::channel::bounded(8);
//! let workers = [queue.clone(), queue].map(|queue| vt::spawn(move || queue.iter().sum::<u32>()));
//! (1..=100).for_each(|job| jobs.send(job).unwrap());
//! drop(jobs);
//! assert_eq!(workers.map(|worker| worker.join().unwrap()).iter().sum::<u32>(), 5050);
//! ```

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};

use super::raw_channel::{Failure, RawChannel, Sent};
use crate::rt::park::{self, Wait};
use crate::rt::scheduler;
use crate::rt::task::{Blocker, BlockerKind, Cancelled, CancelledWith};
use crate::util::macros::opaque_debug;

/// A channel that holds `capacity` messages at most. With zero it is a rendezvous:
/// each send waits for a receive.
#[must_use]
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    with_capacity(Some(capacity))
}

/// A channel with no bound, so that sending never waits.
#[must_use]
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    with_capacity(None)
}

fn with_capacity<T>(capacity: Option<usize>) -> (Sender<T>, Receiver<T>) {
    let channel = Arc::new(RawChannel::new(capacity));
    (Sender(Arc::clone(&channel)), Receiver(channel))
}

/// A sending end. It can be cloned and shared.
///
/// ```
/// use final_runtime::sync::channel::{TrySendError, bounded};
///
/// let (sender, _receiver) = bounded(1);
/// sender.send(1).unwrap();
/// assert_eq!(sender.try_send(2), Err(TrySendError::Full(2)));
/// ```
pub struct Sender<T>(pub(super) Arc<RawChannel<T>>);

impl<T> Sender<T> {
    /// Waits for room, and queues a message.
    ///
    /// # Errors
    /// The message comes back if every receiver is gone.
    #[inline]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.send_within(message, None)
            .map_err(|(_, message)| SendError(message))
    }

    /// Like [`send`](Self::send), but waits for `timeout` at most.
    ///
    /// # Errors
    /// The message comes back if the time runs out, or every receiver is gone.
    pub fn send_timeout(&self, message: T, timeout: Duration) -> Result<(), SendTimeoutError<T>> {
        self.send_within(message, Some(timeout))
            .map_err(|(failure, message)| match failure {
                Failure::Disconnected => SendTimeoutError::Disconnected(message),
                Failure::Wait(_) => SendTimeoutError::Timeout(message),
            })
    }

    /// [`send`](Self::send), as a cancellation point.
    ///
    /// # Errors
    /// The message comes back if the call is cancelled.
    pub fn send_cancellable(
        &self,
        message: T,
    ) -> Result<Result<(), SendError<T>>, CancelledWith<T>> {
        if let Err(cause) = park::begin_cancellable_call() {
            return Err(CancelledWith {
                cause,
                value: message,
            });
        }
        let wait = Wait::on(Blocker::at(BlockerKind::Send, &*self.0)).cancellable();
        match self.0.send(message, &wait) {
            Ok(()) => Ok(Ok(())),
            Err((Failure::Disconnected, message)) => Ok(Err(SendError(message))),
            Err((Failure::Wait(error), value)) => Err(CancelledWith {
                cause: error.deliver(),
                value,
            }),
        }
    }

    #[inline]
    fn send_within(&self, message: T, timeout: Option<Duration>) -> Sent<T> {
        // In std a send with no bound never waits, so programs make it under any kind of lock.
        if self.0.capacity().is_some() {
            scheduler::spend_budget();
        }
        let wait = Wait::on(Blocker::at(BlockerKind::Send, &*self.0)).at_most(timeout);
        self.0.send(message, &wait)
    }

    /// Queues a message if there is room. This call never switches threads.
    ///
    /// # Errors
    /// The message comes back if there is none, or every receiver is gone.
    #[inline]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0
            .try_send(message)
            .map_err(|(failure, message)| match failure {
                Failure::Disconnected => TrySendError::Disconnected(message),
                Failure::Wait(_) => TrySendError::Full(message),
            })
    }
}

/// A receiving end. It can be cloned and shared.
///
/// ```
/// let (sender, first) = final_runtime::sync::channel::unbounded();
/// let second = first.clone();
/// sender.send("once").unwrap();
/// assert_eq!(second.recv(), Ok("once"));
/// assert!(first.try_recv().is_err());
/// ```
pub struct Receiver<T>(pub(super) Arc<RawChannel<T>>);

impl<T> Receiver<T> {
    /// Waits for a message.
    ///
    /// # Errors
    /// If there is none and every sender is gone.
    #[inline]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.recv_within(None).map_err(|_| RecvError)
    }

    /// Waits for a message, for `timeout` at most.
    ///
    /// # Errors
    /// If the time runs out, or there is no message and every sender is gone.
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.recv_within(Some(timeout))
            .map_err(|failure| match failure {
                Failure::Disconnected => RecvTimeoutError::Disconnected,
                Failure::Wait(_) => RecvTimeoutError::Timeout,
            })
    }

    /// [`recv`](Self::recv), as a cancellation point. A cancelled call takes no message.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes. The inner result is that of
    /// `recv`.
    pub fn recv_cancellable(&self) -> Result<Result<T, RecvError>, Cancelled> {
        let blocker = Blocker::at(BlockerKind::Recv, &*self.0);
        park::cancellable_variant(blocker, |wait| match self.0.recv(wait) {
            Err(Failure::Wait(error)) => Err(error),
            received => Ok(received.map_err(|_| RecvError)),
        })
    }

    #[inline]
    fn recv_within(&self, timeout: Option<Duration>) -> Result<T, Failure> {
        scheduler::spend_budget();
        self.0
            .recv(&Wait::on(Blocker::at(BlockerKind::Recv, &*self.0)).at_most(timeout))
    }

    /// Takes a message if one is there. This call never switches threads.
    ///
    /// # Errors
    /// If there is none, saying whether any sender is left.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.0.try_recv().map_err(|failure| match failure {
            Failure::Disconnected => TryRecvError::Disconnected,
            Failure::Wait(_) => TryRecvError::Empty,
        })
    }

    /// Waits for each message in turn, until every sender is gone.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter { rx: self }
    }

    /// The messages that are there now.
    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter { rx: self }
    }
}

/// What the two ends have in common.
macro_rules! end {
    ($name:ident, $add:ident, $drop:ident) => {
        impl<T> $name<T> {
            /// How many messages are queued. A rendezvous never has any.
            pub fn len(&self) -> usize {
                self.0.len()
            }

            /// Whether no message is queued.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// How many messages the channel can hold, if it has a bound.
            pub fn capacity(&self) -> Option<usize> {
                self.0.capacity()
            }
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                self.0.$add();
                Self(Arc::clone(&self.0))
            }
        }

        impl<T> Drop for $name<T> {
            fn drop(&mut self) {
                self.0.$drop();
            }
        }
    };
}

end!(Sender, add_sender, drop_sender);
end!(Receiver, add_receiver, drop_receiver);

opaque_debug!(Sender[T], Receiver[T]);

/// Why [`Sender::send_timeout`] gave the message back.
///
/// ```
/// use final_runtime::sync::channel::{SendTimeoutError, bounded};
///
/// let (sender, _receiver) = bounded(0);
/// let refused = sender.send_timeout(7, std::time::Duration::from_millis(1));
/// assert_eq!(refused, Err(SendTimeoutError::Timeout(7)));
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendTimeoutError<T> {
    /// There was no room in time.
    Timeout(T),
    /// Every receiver is gone.
    Disconnected(T),
}

impl<T> fmt::Debug for SendTimeoutError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Timeout(_) => "Timeout(..)",
            Self::Disconnected(_) => "Disconnected(..)",
        })
    }
}

impl<T> fmt::Display for SendTimeoutError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Timeout(_) => "timed out waiting to send on a channel",
            Self::Disconnected(_) => "sending on a closed channel",
        })
    }
}

impl<T> Error for SendTimeoutError<T> {}

/// The iterator of a receiver's `iter`.
///
/// ```
/// let (sender, receiver) = final_runtime::sync::channel::unbounded();
/// final_runtime::spawn(move || sender.send(1));
/// assert_eq!(receiver.iter().collect::<Vec<_>>(), [1]);
/// ```
#[derive(Debug)]
pub struct Iter<'a, T: 'a> {
    rx: &'a Receiver<T>,
}

/// The iterator of a receiver's `try_iter`.
///
/// ```
/// let (sender, receiver) = final_runtime::sync::channel::unbounded();
/// sender.send(1).unwrap();
/// assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [1]);
/// ```
#[derive(Debug)]
pub struct TryIter<'a, T: 'a> {
    rx: &'a Receiver<T>,
}

/// Like [`Iter`], but it owns the receiver.
///
/// ```
/// let (sender, receiver) = final_runtime::sync::channel::unbounded();
/// final_runtime::spawn(move || sender.send(1));
/// assert_eq!(Vec::from_iter(receiver), [1]);
/// ```
#[derive(Debug)]
pub struct IntoIter<T> {
    rx: Receiver<T>,
}

impl<T> Iterator for Iter<'_, T> {
    type Item = T;
    #[inline]
    fn next(&mut self) -> Option<T> {
        self.rx.recv().ok()
    }
}

impl<T> Iterator for TryIter<'_, T> {
    type Item = T;
    fn next(&mut self) -> Option<T> {
        self.rx.try_recv().ok()
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;
    #[inline]
    fn next(&mut self) -> Option<T> {
        self.rx.recv().ok()
    }
}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;
    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;
    fn into_iter(self) -> IntoIter<T> {
        IntoIter { rx: self }
    }
}
