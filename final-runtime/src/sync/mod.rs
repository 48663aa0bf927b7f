//! Locks and channels that park, as in [`std::sync`].
//!
//! They work between any mix of virtual and OS threads, across runtimes too, and a
//! guard may be held across a call that parks. std's own locks must not be: the
//! neighbour that wants the lock would block the carrier that its holder needs.
//!
//! What never blocks is re-exported from std, so that one import serves.

mod condvar;
pub mod mpsc;
mod mutex;
mod poison;
mod raw_channel;
mod raw_condvar;
mod raw_mutex;

pub use std::sync::{Arc, LockResult, PoisonError, TryLockError, TryLockResult, Weak, atomic};

pub use condvar::{Condvar, WaitTimeoutResult};
pub use mutex::{Mutex, MutexGuard};
pub(crate) use raw_mutex::RawMutex;
