//! [`Mutex`] and its guard.

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{LockResult, TryLockError, TryLockResult};

use super::poison::{Entry, Poison};
use super::raw_mutex::RawMutex;
use crate::rt::park::{self, Wait};
use crate::rt::scheduler;
use crate::rt::task::{self, Cancelled, Owner};
use crate::util::macros::formats_as_target;

/// A lock whose waiters park, like [`std::sync::Mutex`], poisoning included.
///
/// A running thread may take it ahead of those that wait, but the first waiter loses
/// only a few times before the lock is kept for it.
///
/// ```
/// use final_runtime as vt;
///
/// let count = vt::sync::Mutex::new(0);
/// vt::scope(|scope| {
///     for _ in 0..100 {
///         scope.spawn(|| {
///             let mut count = count.lock().unwrap();
///             vt::yield_now(); // Parking with the lock held is fine.
///             *count += 1;
///         });
///     }
/// });
/// assert_eq!(count.into_inner().unwrap(), 100);
/// ```
pub struct Mutex<T: ?Sized> {
    raw: RawMutex,
    owner: Owner,
    poison: Poison,
    data: UnsafeCell<T>,
}

// SAFETY: the lock gives the data to one thread at a time, which amounts to sending it.
unsafe impl<T: ?Sized + Send> Sync for Mutex<T> {}

// Poisoning is what makes a panic visible.
impl<T: ?Sized> UnwindSafe for Mutex<T> {}
impl<T: ?Sized> RefUnwindSafe for Mutex<T> {}

impl<T> Mutex<T> {
    /// An unlocked mutex.
    pub const fn new(value: T) -> Self {
        Self {
            raw: RawMutex::new(),
            owner: Owner::new(),
            poison: Poison::new(),
            data: UnsafeCell::new(value),
        }
    }

    /// Takes the data out.
    ///
    /// # Errors
    /// If the mutex is poisoned. The error holds the data.
    pub fn into_inner(self) -> LockResult<T> {
        self.poison.wrap(self.data.into_inner())
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock. Locking it again on the same thread never returns.
    ///
    /// # Errors
    /// If a thread panicked while it held the lock. The error holds the guard.
    #[inline]
    pub fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        scheduler::spend_budget();
        if !self.raw.try_lock() {
            let wait = Wait::on(self.owner.blocker());
            self.raw
                .lock_contended(&wait)
                .expect("there is no deadline");
        }
        self.guard()
    }

    /// [`lock`](Self::lock), as a cancellation point.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes. The inner result is that of
    /// `lock`.
    pub fn lock_cancellable(&self) -> Result<LockResult<MutexGuard<'_, T>>, Cancelled> {
        park::cancellable_variant(self.owner.blocker(), |wait| {
            if self.raw.try_lock() {
                Ok(())
            } else {
                self.raw.lock_contended(wait)
            }
        })?;
        Ok(self.guard())
    }

    /// Takes the lock if it is free. This call never switches threads.
    ///
    /// # Errors
    /// [`WouldBlock`](TryLockError::WouldBlock) if it is held, or as for
    /// [`lock`](Self::lock).
    #[inline]
    pub fn try_lock(&self) -> TryLockResult<MutexGuard<'_, T>> {
        if self.raw.try_lock() {
            Ok(self.guard()?)
        } else {
            Err(TryLockError::WouldBlock)
        }
    }

    /// Makes the guard. The caller has taken the lock.
    #[inline]
    fn guard(&self) -> LockResult<MutexGuard<'_, T>> {
        self.owner.set(Some(task::current_id()));
        self.poison.wrap(MutexGuard {
            mutex: self,
            entry: Entry::now(),
            not_send: PhantomData,
        })
    }

    /// Whether a thread panicked while it held the lock.
    pub fn is_poisoned(&self) -> bool {
        self.poison.is_set()
    }

    /// Declares the data sound again after a panic.
    pub fn clear_poison(&self) {
        self.poison.clear();
    }

    /// The data, with no need to lock.
    ///
    /// # Errors
    /// If the mutex is poisoned. The error holds the reference.
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        self.poison.wrap(self.data.get_mut())
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Mutex");
        match self.try_lock() {
            Ok(guard) => fields.field("data", &&*guard),
            Err(TryLockError::Poisoned(error)) => fields.field("data", &&**error.get_ref()),
            Err(TryLockError::WouldBlock) => fields.field("data", &"<locked>"),
        };
        fields
            .field("poisoned", &self.is_poisoned())
            .finish_non_exhaustive()
    }
}

/// Access to a [`Mutex`]'s data, which unlocks it when dropped, like
/// [`std::sync::MutexGuard`].
///
/// ```
/// let names = final_runtime::sync::Mutex::new(Vec::new());
/// names.lock().unwrap().push("first");
/// assert_eq!(*names.lock().unwrap(), ["first"]);
/// ```
///
/// It stays on its thread:
///
/// ```compile_fail,E0277
/// static LOCK: final_runtime::sync::Mutex<()> = final_runtime::sync::Mutex::new(());
/// let guard = LOCK.lock().unwrap();
/// final_runtime::spawn(move || drop(guard));
/// ```
#[must_use = "if unused the Mutex will immediately unlock"]
#[clippy::has_significant_drop]
pub struct MutexGuard<'a, T: ?Sized + 'a> {
    pub(super) mutex: &'a Mutex<T>,
    entry: Entry,
    not_send: PhantomData<*const ()>,
}

// SAFETY: a shared guard gives out nothing but `&T`.
unsafe impl<T: ?Sized + Sync> Sync for MutexGuard<'_, T> {}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.mutex.data.get() }
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock, and is borrowed mutably.
        unsafe { &mut *self.mutex.data.get() }
    }
}

impl<T: ?Sized> Drop for MutexGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.mutex.poison.leave(self.entry);
        self.mutex.owner.set(None);
        self.mutex.raw.unlock();
    }
}

formats_as_target!(MutexGuard);
