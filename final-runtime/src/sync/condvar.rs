//! [`Condvar`].

use std::sync::{LockResult, PoisonError};
use std::time::Duration;

use super::MutexGuard;
use super::raw_condvar::RawCondvar;
use crate::rt::park::{Wait, WaitError};
use crate::rt::task::{Blocker, BlockerKind, Cancelled};
use crate::util::macros::opaque_debug;

/// A condition variable whose waiters park, like [`std::sync::Condvar`].
///
/// Waiters are notified in the order in which they came.
///
/// ```
/// use final_runtime as vt;
/// use vt::sync::{Condvar, Mutex};
///
/// let (ready, changed) = (Mutex::new(false), Condvar::new());
/// vt::scope(|scope| {
///     scope.spawn(|| {
///         *ready.lock().unwrap() = true;
///         changed.notify_one();
///     });
///     let ready = changed.wait_while(ready.lock().unwrap(), |ready| !*ready);
///     assert!(*ready.unwrap());
/// });
/// ```
#[derive(Default)]
pub struct Condvar(RawCondvar);

/// Whether a wait on a [`Condvar`] ended by its timeout, like
/// [`std::sync::WaitTimeoutResult`].
///
/// ```
/// use final_runtime::sync::{Condvar, Mutex};
///
/// let (lock, silent) = (Mutex::new(()), Condvar::new());
/// let timeout = std::time::Duration::from_millis(1);
/// let (_guard, result) = silent.wait_timeout(lock.lock().unwrap(), timeout).unwrap();
/// assert!(result.timed_out());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitTimeoutResult(bool);

impl WaitTimeoutResult {
    /// Whether the time ran out.
    #[must_use]
    pub fn timed_out(&self) -> bool {
        self.0
    }
}

type Waited<'a, T> = LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>;

impl Condvar {
    /// A condition variable with no waiters.
    #[must_use]
    pub const fn new() -> Self {
        Self(RawCondvar::new())
    }

    /// Unlocks the mutex, waits for a notification, and locks it again.
    ///
    /// # Errors
    /// If the mutex is poisoned when it is locked again.
    #[inline]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        self.wait_once(guard, &self.limits(None)).0
    }

    /// Waits for as long as `condition` holds.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait).
    pub fn wait_while<'a, T, F>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: F,
    ) -> LockResult<MutexGuard<'a, T>>
    where
        F: FnMut(&mut T) -> bool,
    {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    /// Like [`wait`](Self::wait), for `timeout` at most.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait).
    pub fn wait_timeout<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Duration,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)> {
        self.wait_timed(guard, &self.limits(Some(timeout)))
    }

    /// Like [`wait_while`](Self::wait_while), for `timeout` at most. The result is a
    /// timeout only if `condition` still holds.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait).
    pub fn wait_timeout_while<'a, T, F>(
        &self,
        mut guard: MutexGuard<'a, T>,
        timeout: Duration,
        mut condition: F,
    ) -> LockResult<(MutexGuard<'a, T>, WaitTimeoutResult)>
    where
        F: FnMut(&mut T) -> bool,
    {
        let wait = self.limits(Some(timeout));
        while condition(&mut guard) {
            if wait.check().is_err() {
                return Ok((guard, WaitTimeoutResult(true)));
            }
            guard = self.wait_timed(guard, &wait)?.0;
        }
        Ok((guard, WaitTimeoutResult(false)))
    }

    /// [`wait`](Self::wait), as a cancellation point.
    ///
    /// # Errors
    /// If it is cancelled, the mutex is left unlocked, and no notification is used up.
    pub fn wait_cancellable<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
    ) -> Result<LockResult<MutexGuard<'a, T>>, Cancelled> {
        let (mutex, wait) = (guard.mutex, self.limits(None).cancellable());
        self.0
            .wait(|| drop(guard), &wait)
            .map_err(WaitError::deliver)?;
        Ok(mutex.lock())
    }

    /// Wakes the thread that has waited longest, if there is one.
    #[inline]
    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    /// Wakes every waiting thread.
    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    #[inline]
    fn limits(&self, timeout: Option<Duration>) -> Wait {
        Wait::on(Blocker::at(BlockerKind::Condvar, self)).at_most(timeout)
    }

    #[inline]
    fn wait_once<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        wait: &Wait,
    ) -> (LockResult<MutexGuard<'a, T>>, Result<(), WaitError>) {
        let mutex = guard.mutex;
        let outcome = self.0.wait(|| drop(guard), wait);
        (mutex.lock(), outcome)
    }

    fn wait_timed<'a, T>(&self, guard: MutexGuard<'a, T>, wait: &Wait) -> Waited<'a, T> {
        let (guard, outcome) = self.wait_once(guard, wait);
        let result = WaitTimeoutResult(outcome.is_err());
        match guard {
            Ok(guard) => Ok((guard, result)),
            Err(poison) => Err(PoisonError::new((poison.into_inner(), result))),
        }
    }
}

impl std::panic::UnwindSafe for Condvar {}
impl std::panic::RefUnwindSafe for Condvar {}

opaque_debug!(Condvar);
