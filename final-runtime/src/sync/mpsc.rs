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
use std::fmt;
use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};

use super::raw_channel::{Failure, RawChannel};
use crate::scheduler;
use crate::thread::{Blocker, BlockerKind, Wait};

/// A channel with no bound, so that sending never waits.
#[must_use]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = with_capacity(None);
    (Sender(sender), receiver)
}

/// A channel that holds `bound` messages at most. With zero, each send waits for a
/// receive.
#[must_use]
pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    with_capacity(Some(bound))
}

fn with_capacity<T>(capacity: Option<usize>) -> (SyncSender<T>, Receiver<T>) {
    let channel = Arc::new(RawChannel::new(capacity));
    (
        SyncSender(Arc::clone(&channel)),
        Receiver(channel, PhantomData),
    )
}

/// The sending end of a [`channel`].
///
/// ```
/// let (sender, receiver) = final_runtime::sync::mpsc::channel();
/// sender.send("hello").unwrap();
/// drop(receiver);
/// assert_eq!(sender.send("anyone?").unwrap_err().0, "anyone?");
/// ```
pub struct Sender<T>(SyncSender<T>);

impl<T> Sender<T> {
    /// Queues a message. It never waits, but a thread that does little else yields
    /// here now and then.
    ///
    /// # Errors
    /// The message comes back if the receiver is gone.
    #[inline]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        scheduler::spend_budget();
        self.0
            .0
            .try_send(message)
            .map_err(|(_, message)| SendError(message))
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
pub struct SyncSender<T>(Arc<RawChannel<T>>);

impl<T> SyncSender<T> {
    /// Waits for room, and queues a message.
    ///
    /// # Errors
    /// The message comes back if the receiver is gone.
    #[inline]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        scheduler::spend_budget();
        let wait = Wait::on(Blocker::at(BlockerKind::Send, &*self.0));
        self.0
            .send(message, &wait)
            .map_err(|(_, message)| SendError(message))
    }

    /// Queues a message if there is room. This call never switches threads.
    ///
    /// # Errors
    /// The message comes back if there is none, or the receiver is gone.
    #[inline]
    pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
        self.0
            .try_send(message)
            .map_err(|(failure, message)| match failure {
                Failure::Disconnected => TrySendError::Disconnected(message),
                Failure::GaveUp(_) => TrySendError::Full(message),
            })
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Clone for SyncSender<T> {
    fn clone(&self) -> Self {
        self.0.add_sender();
        Self(Arc::clone(&self.0))
    }
}

impl<T> Drop for SyncSender<T> {
    fn drop(&mut self) {
        self.0.drop_sender();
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
pub struct Receiver<T>(Arc<RawChannel<T>>, PhantomData<Cell<()>>);

impl<T> RefUnwindSafe for Receiver<T> {}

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
                Failure::GaveUp(_) => RecvTimeoutError::Timeout,
            })
    }

    #[inline(always)]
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
            Failure::GaveUp(_) => TryRecvError::Empty,
        })
    }

    /// Waits for each message in turn, until every sender is gone.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }

    /// The messages that are there now.
    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self)
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.0.drop_receiver();
    }
}

/// The iterator of [`Receiver::iter`].
///
/// ```
/// let (sender, receiver) = final_runtime::sync::mpsc::channel();
/// final_runtime::spawn(move || sender.send(1));
/// assert_eq!(receiver.iter().collect::<Vec<_>>(), [1]);
/// ```
#[derive(Debug)]
pub struct Iter<'a, T: 'a>(&'a Receiver<T>);

/// The iterator of [`Receiver::try_iter`].
///
/// ```
/// let (sender, receiver) = final_runtime::sync::mpsc::channel();
/// sender.send(1).unwrap();
/// assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [1]);
/// ```
#[derive(Debug)]
pub struct TryIter<'a, T: 'a>(&'a Receiver<T>);

/// Like [`Iter`], but it owns the receiver.
///
/// ```
/// let (sender, receiver) = final_runtime::sync::mpsc::channel();
/// final_runtime::spawn(move || sender.send(1));
/// assert_eq!(Vec::from_iter(receiver), [1]);
/// ```
#[derive(Debug)]
pub struct IntoIter<T>(Receiver<T>);

impl<T> Iterator for Iter<'_, T> {
    type Item = T;
    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.recv().ok()
    }
}

impl<T> Iterator for TryIter<'_, T> {
    type Item = T;
    fn next(&mut self) -> Option<T> {
        self.0.try_recv().ok()
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;
    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.recv().ok()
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
        IntoIter(self)
    }
}

macro_rules! opaque_debug {
    ($($name:ident)*) => {$(
        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque_debug!(Sender SyncSender Receiver);
