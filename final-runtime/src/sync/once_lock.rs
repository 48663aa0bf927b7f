//! [`OnceLock`].

use std::fmt;

use super::Once;

/// A cell that is written once, like [`std::sync::OnceLock`]. The closure that fills it
/// may park, and the threads that wait for it park too.
///
/// ```
/// use final_runtime as vt;
///
/// static PORT: vt::sync::OnceLock<u16> = vt::sync::OnceLock::new();
///
/// vt::spawn(|| PORT.set(8080));
/// assert_eq!(*PORT.wait(), 8080);
/// assert_eq!(*PORT.get_or_init(|| 80), 8080);
/// ```
pub struct OnceLock<T> {
    /// Only the thread that `once` admits writes to it, so nobody ever waits in it.
    value: std::sync::OnceLock<T>,
    once: Once,
}

impl<T> OnceLock<T> {
    /// An empty cell.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            value: std::sync::OnceLock::new(),
            once: Once::new(),
        }
    }

    /// The value, if it is there yet. This call never switches threads.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// The value, if it is there yet, to change.
    #[inline]
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.value.get_mut()
    }

    /// Waits for the value.
    pub fn wait(&self) -> &T {
        self.once.wait_force();
        self.get().expect("it has been filled")
    }

    /// [`wait`](Self::wait), as a cancellation point.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes.
    pub fn wait_cancellable(&self) -> Result<&T, crate::Cancelled> {
        self.once.wait_cancellable()?;
        Ok(self.wait())
    }

    /// Fills the cell. If another thread is filling it, waits to see whether it does.
    ///
    /// # Errors
    /// The value comes back if the cell is full.
    pub fn set(&self, value: T) -> Result<(), T> {
        let mut value = Some(value);
        self.get_or_init(|| value.take().expect("called once"));
        value.map_or(Ok(()), Err)
    }

    /// The value, which `f` makes if no other thread does. Using the cell from inside
    /// `f` never returns.
    ///
    /// # Panics
    /// With `f`'s panic, which leaves the cell empty.
    #[inline]
    pub fn get_or_init<F: FnOnce() -> T>(&self, f: F) -> &T {
        self.get().unwrap_or_else(|| self.fill(f))
    }

    #[cold]
    fn fill(&self, f: impl FnOnce() -> T) -> &T {
        self.once.call_once_force(|_| {
            let value = f();
            self.value.get_or_init(|| value);
        });
        self.get().expect("it has been filled")
    }

    /// The value, if there is one.
    pub fn into_inner(self) -> Option<T> {
        self.value.into_inner()
    }

    /// Takes the value out, and leaves the cell as new.
    pub fn take(&mut self) -> Option<T> {
        std::mem::take(self).into_inner()
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for OnceLock<T> {
    fn from(value: T) -> Self {
        let cell = Self::new();
        cell.fill(|| value);
        cell
    }
}

impl<T: Clone> Clone for OnceLock<T> {
    fn clone(&self) -> Self {
        self.get().cloned().map_or_else(Self::new, Self::from)
    }
}

impl<T: PartialEq> PartialEq for OnceLock<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for OnceLock<T> {}

impl<T: fmt::Debug> fmt::Debug for OnceLock<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}
