//! [`RwLock`] and its guards.

use std::cell::UnsafeCell;
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::{LockResult, TryLockError, TryLockResult};

use super::poison::{Entry, Poison};
use super::raw_rwlock::RawRwLock;
use crate::rt::park::{self, Wait};
use crate::rt::scheduler;
use crate::rt::task::{Blocker, BlockerKind, Cancelled};
use crate::util::macros::formats_as_target;

/// A lock for many readers or one writer, whose waiters park, like
/// [`std::sync::RwLock`], poisoning included.
///
/// Neither kind starves the other. New readers queue behind a waiting writer, so a
/// thread that reads twice at once can deadlock, as it can with std's.
///
/// ```
/// use final_runtime as vt;
///
/// let routes = vt::sync::RwLock::new(vec!["/"]);
/// vt::scope(|scope| {
///     scope.spawn(|| routes.write().unwrap().push("/about"));
///     scope.spawn(|| assert_eq!(routes.read().unwrap()[0], "/"));
/// });
/// assert_eq!(routes.into_inner().unwrap(), ["/", "/about"]);
/// ```
pub struct RwLock<T: ?Sized> {
    raw: RawRwLock,
    poison: Poison,
    data: UnsafeCell<T>,
}

// SAFETY: readers share the data, and giving it to a writer amounts to sending it.
unsafe impl<T: ?Sized + Send + Sync> Sync for RwLock<T> {}

// Poisoning is what makes a panic visible.
impl<T: ?Sized> UnwindSafe for RwLock<T> {}
impl<T: ?Sized> RefUnwindSafe for RwLock<T> {}

impl<T> RwLock<T> {
    /// An unlocked lock.
    pub const fn new(value: T) -> Self {
        Self {
            raw: RawRwLock::new(),
            poison: Poison::new(),
            data: UnsafeCell::new(value),
        }
    }

    /// Takes the data out.
    ///
    /// # Errors
    /// If the lock is poisoned. The error holds the data.
    pub fn into_inner(self) -> LockResult<T> {
        self.poison.wrap(self.data.into_inner())
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits for shared access.
    ///
    /// # Errors
    /// If a writer panicked while it held the lock. The error holds the guard.
    #[inline]
    pub fn read(&self) -> LockResult<RwLockReadGuard<'_, T>> {
        scheduler::spend_budget();
        if !self.raw.try_read() {
            let entered = self.raw.read_contended(&self.untimed_wait());
            entered.expect("there is no deadline");
        }
        self.poison.wrap(self.read_guard())
    }

    /// [`read`](Self::read), as a cancellation point.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes. The inner result is that of
    /// `read`.
    pub fn read_cancellable(&self) -> Result<LockResult<RwLockReadGuard<'_, T>>, Cancelled> {
        park::cancellable_variant(self.untimed_wait().blocker, |wait| {
            if self.raw.try_read() {
                Ok(())
            } else {
                self.raw.read_contended(wait)
            }
        })?;
        Ok(self.poison.wrap(self.read_guard()))
    }

    /// Takes shared access if no writer has the lock or waits for its readers. This
    /// call never switches threads.
    ///
    /// # Errors
    /// [`WouldBlock`](TryLockError::WouldBlock) if one does, or as for
    /// [`read`](Self::read).
    #[inline]
    pub fn try_read(&self) -> TryLockResult<RwLockReadGuard<'_, T>> {
        if self.raw.try_read() {
            Ok(self.poison.wrap(self.read_guard())?)
        } else {
            Err(TryLockError::WouldBlock)
        }
    }

    /// Waits for sole access.
    ///
    /// # Errors
    /// If a writer panicked while it held the lock. The error holds the guard.
    #[inline]
    pub fn write(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        scheduler::spend_budget();
        let entered = self.raw.write(&self.untimed_wait());
        entered.expect("there is no deadline");
        self.write_guard()
    }

    /// [`write`](Self::write), as a cancellation point.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes. The inner result is that of
    /// `write`.
    pub fn write_cancellable(&self) -> Result<LockResult<RwLockWriteGuard<'_, T>>, Cancelled> {
        park::cancellable_variant(self.untimed_wait().blocker, |wait| self.raw.write(wait))?;
        Ok(self.write_guard())
    }

    /// Takes sole access if the lock is free. This call never switches threads.
    ///
    /// # Errors
    /// [`WouldBlock`](TryLockError::WouldBlock) if it is held, or as for
    /// [`write`](Self::write).
    #[inline]
    pub fn try_write(&self) -> TryLockResult<RwLockWriteGuard<'_, T>> {
        if self.raw.try_write() {
            Ok(self.write_guard()?)
        } else {
            Err(TryLockError::WouldBlock)
        }
    }

    #[inline]
    fn untimed_wait(&self) -> Wait {
        Wait::on(Blocker::at(BlockerKind::RwLock, &self.raw))
    }

    /// Makes the guard. The caller has taken a read lock.
    #[inline]
    fn read_guard(&self) -> RwLockReadGuard<'_, T> {
        RwLockReadGuard {
            data: NonNull::new(self.data.get()).expect("it comes from a reference"),
            raw: &self.raw,
        }
    }

    /// Makes the guard. The caller has taken the write lock.
    #[inline]
    fn write_guard(&self) -> LockResult<RwLockWriteGuard<'_, T>> {
        self.poison.wrap(RwLockWriteGuard {
            lock: self,
            entry: Entry::now(),
            not_send: PhantomData,
        })
    }

    /// Whether a writer panicked while it held the lock.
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
    /// If the lock is poisoned. The error holds the reference.
    pub fn get_mut(&mut self) -> LockResult<&mut T> {
        self.poison.wrap(self.data.get_mut())
    }
}

impl<T: Default> Default for RwLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for RwLock<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RwLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("RwLock");
        if self.raw.try_read() {
            fields.field("data", &self.read_guard())
        } else {
            fields.field("data", &format_args!("<locked>"))
        };
        fields
            .field("poisoned", &self.is_poisoned())
            .finish_non_exhaustive()
    }
}

/// Shared access to a [`RwLock`]'s data, like [`std::sync::RwLockReadGuard`].
///
/// ```
/// let lock = final_runtime::sync::RwLock::new(21);
/// let (first, second) = (lock.read().unwrap(), lock.try_read().unwrap());
/// assert_eq!(*first + *second, 42);
/// ```
#[must_use = "if unused the RwLock will immediately unlock"]
#[clippy::has_significant_drop]
pub struct RwLockReadGuard<'a, T: ?Sized + 'a> {
    /// Not a reference, which would claim the data for longer than the lock is held
    /// when the guard is passed to `drop`. Like std's, it is covariant and not `Send`.
    data: NonNull<T>,
    raw: &'a RawRwLock,
}

/// Sole access to a [`RwLock`]'s data, like [`std::sync::RwLockWriteGuard`].
///
/// ```
/// use final_runtime::sync::{RwLock, RwLockWriteGuard};
///
/// let lock = RwLock::new(0);
/// let mut writer = lock.write().unwrap();
/// *writer = 1;
/// let reader = RwLockWriteGuard::downgrade(writer);
/// assert_eq!((*reader, *lock.read().unwrap()), (1, 1));
/// ```
#[must_use = "if unused the RwLock will immediately unlock"]
#[clippy::has_significant_drop]
pub struct RwLockWriteGuard<'a, T: ?Sized + 'a> {
    lock: &'a RwLock<T>,
    entry: Entry,
    not_send: PhantomData<*const ()>,
}

// SAFETY: a shared guard gives out nothing but `&T`.
unsafe impl<T: ?Sized + Sync> Sync for RwLockReadGuard<'_, T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Sync> Sync for RwLockWriteGuard<'_, T> {}

impl<'a, T: ?Sized> RwLockWriteGuard<'a, T> {
    /// Turns sole access into shared access, with no other writer in between.
    pub fn downgrade(guard: Self) -> RwLockReadGuard<'a, T> {
        let lock = ManuallyDrop::new(guard).lock;
        lock.raw.downgrade();
        lock.read_guard()
    }
}

impl<T: ?Sized> Deref for RwLockReadGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard borrows the lock and is counted as a reader.
        unsafe { self.data.as_ref() }
    }
}

impl<T: ?Sized> Deref for RwLockWriteGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock alone.
        unsafe { &*self.lock.data.get() }
    }
}

impl<T: ?Sized> DerefMut for RwLockWriteGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock alone, and is borrowed mutably.
        unsafe { &mut *self.lock.data.get() }
    }
}

impl<T: ?Sized> Drop for RwLockReadGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.raw.unlock_read();
    }
}

impl<T: ?Sized> Drop for RwLockWriteGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.lock.poison.leave(self.entry);
        self.lock.raw.unlock_write();
    }
}

formats_as_target!(RwLockReadGuard, RwLockWriteGuard);
