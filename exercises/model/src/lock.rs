//! Loom's mutex and condition variable, noting each step. Neither is ever
//! poisoned, since a panic ends the model.

use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync::{LockResult, PoisonError, TryLockError, TryLockResult};

use crate::account::{Place, blocking, step, step_at};

/// As `std::sync::Mutex`.
#[derive(Debug, Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

/// As `std::sync::MutexGuard`.
#[derive(Debug)]
pub struct MutexGuard<'a, T> {
    inner: loom::sync::MutexGuard<'a, T>,
    unlock: Unlock,
}

/// Notes the release of the lock taken at this place.
#[derive(Debug)]
struct Unlock(Place);

/// As `std::sync::Condvar`, without timed waits: model a timer as a thread.
#[derive(Debug, Default)]
pub struct Condvar(loom::sync::Condvar);

#[expect(missing_docs, reason = "each method is std's")]
impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    #[track_caller]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        let inner = blocking("waits for the lock", || self.0.lock());
        let inner = inner.unwrap_or_else(PoisonError::into_inner);
        Ok(MutexGuard::new(inner, "locks"))
    }

    #[track_caller]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        let Ok(inner) = self.0.try_lock() else {
            step("finds the lock taken");
            return Err(TryLockError::WouldBlock);
        };
        Ok(MutexGuard::new(inner, "locks"))
    }

    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        self.0.get_mut()
    }

    pub fn into_inner(self) -> LockResult<T> {
        self.0.into_inner()
    }
}

impl<'a, T> MutexGuard<'a, T> {
    #[track_caller]
    fn new(inner: loom::sync::MutexGuard<'a, T>, what: &str) -> Self {
        step(what);
        let unlock = Unlock(Location::caller());
        Self { inner, unlock }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

impl Drop for Unlock {
    fn drop(&mut self) {
        // After a failure there may be no current thread to ask loom about.
        if !std::thread::panicking() {
            step_at(self.0, "releases the lock taken at");
        }
    }
}

#[expect(missing_docs, reason = "each method is std's")]
impl Condvar {
    pub fn new() -> Self {
        Self::default()
    }

    #[track_caller]
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> LockResult<MutexGuard<'a, T>> {
        let MutexGuard { inner, unlock } = guard;
        std::mem::forget(unlock);
        step("goes to unlock and wait");
        let inner = blocking("waits to be notified", || self.0.wait(inner));
        let inner = inner.unwrap_or_else(PoisonError::into_inner);
        Ok(MutexGuard::new(inner, "wakes, with the lock"))
    }

    #[track_caller]
    pub fn wait_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> LockResult<MutexGuard<'a, T>> {
        while condition(&mut guard) {
            guard = self.wait(guard)?;
        }
        Ok(guard)
    }

    #[track_caller]
    pub fn notify_one(&self) {
        self.0.notify_one();
        step("notifies one waiter, if any");
    }

    #[track_caller]
    pub fn notify_all(&self) {
        self.0.notify_all();
        step("notifies all waiters, if any");
    }
}
