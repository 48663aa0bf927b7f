//! Locks and channels that park, as in [`std::sync`].
//!
//! They work between any mix of virtual and OS threads, across runtimes too, and a
//! guard may be held across a call that parks.
//!
//! With the `intercept` feature, std's own park an ordinary thread too. These also park a compact
//! one, have waits that can be cancelled, and have channels that work with
//! [`select!`](crate::select!).
//!
//! Each lock holds its queue of waiters, and so is larger than std's: a `Mutex<()>` is about 90 bytes.
//! [`OnceLock`] and [`LazyLock`] drop their contents, but have no `Drop` impl of their own.
//!
//! What never blocks is re-exported from std, so that one import serves.

mod barrier;
pub mod channel;
mod condvar;
mod lazy_lock;
pub mod mpsc;
mod mutex;
mod once;
mod once_lock;
mod poison;
mod raw_barrier;
mod raw_buffer;
mod raw_channel;
mod raw_condvar;
mod raw_mutex;
mod raw_once;
mod raw_rendezvous;
mod raw_rwlock;
mod raw_select;
mod raw_semaphore;
mod rwlock;
mod select;
pub(crate) mod select_cases;
mod semaphore;

pub use std::sync::{Arc, LockResult, PoisonError, TryLockError, TryLockResult, Weak, atomic};

pub use barrier::{Barrier, BarrierWaitResult};
pub use condvar::{Condvar, WaitTimeoutResult};
pub use lazy_lock::LazyLock;
pub use mutex::{Mutex, MutexGuard};
pub use once::{Once, OnceState};
pub use once_lock::OnceLock;
pub use rwlock::{RwLock, RwLockReadGuard, RwLockWriteGuard};
pub use semaphore::{OwnedPermit, Permit, Semaphore};

#[doc(hidden)]
pub mod __select_support {
    pub use super::select_cases::{IntoCase, cancelled, readable, recv, run, send, writable};
}
