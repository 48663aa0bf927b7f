//! [`Semaphore`] and its permits.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::raw_semaphore::RawSemaphore;
use crate::rt::park::{self, Wait, WaitError};
use crate::rt::scheduler;
use crate::rt::task::{Blocker, BlockerKind, Cancelled};

/// A limit on how many threads do something at once.
///
/// Virtual threads are too cheap to pool, so this takes over a pool's other job, of
/// bounding the load on what lies behind it. A running thread may take a permit ahead of
/// those that wait, but the first waiter loses only a few times.
///
/// ```
/// use final_runtime as vt;
///
/// static DATABASE: vt::sync::Semaphore = vt::sync::Semaphore::new(10);
///
/// vt::scope(|scope| {
///     for _ in 0..1000 {
///         scope.spawn(|| {
///             let _permit = DATABASE.acquire();
///             vt::yield_now(); // Ten threads are here at most.
///         });
///     }
/// });
/// assert_eq!(DATABASE.available_permits(), 10);
/// ```
pub struct Semaphore(RawSemaphore);

impl Semaphore {
    /// A semaphore with this many permits.
    #[must_use]
    pub const fn new(permits: usize) -> Self {
        Self(RawSemaphore::new(permits))
    }

    /// Waits for a permit.
    #[inline]
    pub fn acquire(&self) -> Permit<'_> {
        self.take(None).expect("there is no deadline");
        Permit(self)
    }

    /// Waits for a permit, for `timeout` at most.
    pub fn acquire_timeout(&self, timeout: Duration) -> Option<Permit<'_>> {
        self.take(Some(timeout)).ok().map(|()| Permit(self))
    }

    /// [`acquire`](Self::acquire), as a cancellation point.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes.
    pub fn acquire_cancellable(&self) -> Result<Permit<'_>, Cancelled> {
        let blocker = Blocker::at(BlockerKind::Semaphore, self);
        park::cancellable_variant(blocker, |wait| {
            if self.0.try_acquire() {
                Ok(())
            } else {
                self.0.acquire_contended(wait)
            }
        })?;
        Ok(Permit(self))
    }

    /// Takes a permit if one is free. This call never switches threads.
    #[inline]
    pub fn try_acquire(&self) -> Option<Permit<'_>> {
        self.0.try_acquire().then(|| Permit(self))
    }

    /// [`acquire`](Self::acquire), for a permit that can move into a new thread.
    pub fn acquire_owned(self: &Arc<Self>) -> OwnedPermit {
        self.own(self.acquire())
    }

    /// [`acquire_timeout`](Self::acquire_timeout), for such a permit.
    pub fn acquire_owned_timeout(self: &Arc<Self>, timeout: Duration) -> Option<OwnedPermit> {
        Some(self.own(self.acquire_timeout(timeout)?))
    }

    /// [`acquire_cancellable`](Self::acquire_cancellable), for such a permit.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes.
    pub fn acquire_owned_cancellable(self: &Arc<Self>) -> Result<OwnedPermit, Cancelled> {
        Ok(self.own(self.acquire_cancellable()?))
    }

    /// [`try_acquire`](Self::try_acquire), for such a permit.
    pub fn try_acquire_owned(self: &Arc<Self>) -> Option<OwnedPermit> {
        Some(self.own(self.try_acquire()?))
    }

    /// How many permits are free now.
    pub fn available_permits(&self) -> usize {
        self.0.permits()
    }

    /// Raises the limit. The count of free permits stops at `usize::MAX`.
    pub fn add_permits(&self, permits: usize) {
        self.0.release(permits);
    }

    #[inline]
    fn take(&self, timeout: Option<Duration>) -> Result<(), WaitError> {
        scheduler::spend_budget();
        if self.0.try_acquire() {
            return Ok(());
        }
        let wait = Wait::on(Blocker::at(BlockerKind::Semaphore, self)).at_most(timeout);
        self.0.acquire_contended(&wait)
    }

    fn own(self: &Arc<Self>, permit: Permit<'_>) -> OwnedPermit {
        permit.forget();
        OwnedPermit(Some(Arc::clone(self)))
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore")
            .field("available_permits", &self.available_permits())
            .finish_non_exhaustive()
    }
}

/// One of a [`Semaphore`]'s permits, which goes back when dropped.
///
/// ```
/// let semaphore = final_runtime::sync::Semaphore::new(1);
/// let permit = semaphore.acquire();
/// assert!(semaphore.try_acquire().is_none());
/// drop(permit);
/// assert!(semaphore.try_acquire().is_some());
/// ```
#[derive(Debug)]
#[must_use = "if unused the permit goes back at once"]
#[clippy::has_significant_drop]
pub struct Permit<'a>(&'a Semaphore);

impl Permit<'_> {
    /// Never gives the permit back, which lowers the limit by one.
    pub fn forget(self) {
        std::mem::forget(self);
    }
}

impl Drop for Permit<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.0.release(1);
    }
}

/// A [`Permit`] that keeps its semaphore alive, and so borrows nothing.
///
/// ```
/// use final_runtime as vt;
/// use vt::sync::{Arc, Semaphore};
///
/// let limit = Arc::new(Semaphore::new(1));
/// let permit = limit.acquire_owned();
/// vt::spawn(move || drop(permit));
/// let _again = limit.acquire();
/// ```
#[derive(Debug)]
#[must_use = "if unused the permit goes back at once"]
#[clippy::has_significant_drop]
pub struct OwnedPermit(Option<Arc<Semaphore>>);

impl OwnedPermit {
    /// Never gives the permit back, which lowers the limit by one.
    pub fn forget(mut self) {
        self.0 = None;
    }
}

impl Drop for OwnedPermit {
    fn drop(&mut self) {
        if let Some(semaphore) = &self.0 {
            semaphore.add_permits(1);
        }
    }
}
