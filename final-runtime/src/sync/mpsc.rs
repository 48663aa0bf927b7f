//! Channels with many senders and one receiver, as in [`std::sync::mpsc`].
//!
//! ```
//! use final_runtime as vt;
//!
//! let (sender, receiver) = vt::sync::mpsc::channel();
//! for n in 1..=4 {
//!     let sender = sender.clone();
//!     vt::spawn(move || sender.send(n).unwrap());
//! }
//! drop(sender);
//! assert_eq!(receiver.iter().sum::<u32>(), 10);
//! ```

use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::time::Duration;

pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};

pub use super::channel::{IntoIter, Iter, TryIter};

use super::channel;
use crate::rt::task::{Cancelled, CancelledWith};
use crate::util::macros::opaque_debug;

/// A channel with no bound, so that sending never waits.
#[must_use]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = channel::unbounded();
    (Sender(sender), Receiver(receiver, PhantomData))
}

/// A channel that holds `bound` messages at most. With zero, each send waits for a
/// receive.
#[must_use]
pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let (sender, receiver) = channel::bounded(bound);
    (SyncSender(sender), Receiver(receiver, PhantomData))
}

/// The sending end of a [`channel()`].
///
/// ```
/// let (sender, receiver) = final_runtime::sync::mpsc::channel();
/// sender.send("hello").unwrap();
/// drop(receiver);
/// assert_eq!(sender.send("anyone?").unwrap_err().0, "anyone?");
/// ```
pub struct Sender<T>(pub(super) channel::Sender<T>);

impl<T> Sender<T> {
    /// Queues a message. It never waits, but a thread that does little else yields
    /// here now and then.
    ///
    /// # Errors
    /// The message comes back if the receiver is gone.
    #[inline]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send(message)
    }
}

/// The sending end of a [`sync_channel`].
///
/// ```
/// use final_runtime::sync::mpsc::{TrySendError, sync_channel};
///
/// let (sender, _receiver) = sync_channel(1);
/// sender.send(1).unwrap();
/// assert_eq!(sender.try_send(2), Err(TrySendError::Full(2)));
/// ```
pub struct SyncSender<T>(pub(super) channel::Sender<T>);

impl<T> SyncSender<T> {
    /// Waits for room, and queues a message.
    ///
    /// # Errors
    /// The message comes back if the receiver is gone.
    #[inline]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        self.0.send(message)
    }

    /// Queues a message if there is room. This call never switches threads.
    ///
    /// # Errors
    /// The message comes back if there is none, or the receiver is gone.
    #[inline]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0.try_send(message)
    }

    /// [`send`](Self::send), as a cancellation point.
    ///
    /// # Errors
    /// The message comes back if the call is cancelled.
    pub fn send_cancellable(
        &self,
        message: T,
    ) -> Result<Result<(), SendError<T>>, CancelledWith<T>> {
        self.0.send_cancellable(message)
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Clone for SyncSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The receiving end of a channel. Like std's, it can be sent to another thread but
/// not shared.
///
/// ```
/// use final_runtime::sync::mpsc::{RecvTimeoutError, channel};
///
/// let (_sender, receiver) = channel::<()>();
/// let nothing = receiver.recv_timeout(std::time::Duration::from_millis(1));
/// assert_eq!(nothing, Err(RecvTimeoutError::Timeout));
/// ```
pub struct Receiver<T>(pub(super) channel::Receiver<T>, PhantomData<Cell<()>>);

impl<T> RefUnwindSafe for Receiver<T> {}

impl<T> Receiver<T> {
    /// Waits for a message.
    ///
    /// # Errors
    /// If there is none and every sender is gone.
    #[inline]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.0.recv()
    }

    /// [`recv`](Self::recv), as a cancellation point. A cancelled call takes no message.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes. The inner result is that of
    /// `recv`.
    pub fn recv_cancellable(&self) -> Result<Result<T, RecvError>, Cancelled> {
        self.0.recv_cancellable()
    }

    /// Waits for a message, for `timeout` at most.
    ///
    /// # Errors
    /// If the time runs out, or there is no message and every sender is gone.
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.0.recv_timeout(timeout)
    }

    /// Takes a message if one is there. This call never switches threads.
    ///
    /// # Errors
    /// If there is none, saying whether any sender is left.
    #[inline]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.0.try_recv()
    }

    /// Waits for each message in turn, until every sender is gone.
    pub fn iter(&self) -> Iter<'_, T> {
        self.0.iter()
    }

    /// The messages that are there now.
    pub fn try_iter(&self) -> TryIter<'_, T> {
        self.0.try_iter()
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
        self.0.into_iter()
    }
}

opaque_debug!(Sender[T], SyncSender[T], Receiver[T]);
