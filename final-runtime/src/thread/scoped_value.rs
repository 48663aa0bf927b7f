//! [`ScopedValue`].

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU8;

use crate::rt::task::Bindings;

/// A name for a value that is bound for the length of a call, like Java's `ScopedValue`.
///
/// Whatever runs inside [`bind`](Self::bind) can read the value: the functions that it
/// calls, the threads of any [`scope`](crate::scope) that it opens, and its
/// [`blocking`](crate::blocking) calls. They all share the one value. A thread from
/// [`spawn`](crate::spawn) could outlive the call, and starts with nothing bound.
///
/// ```
/// use final_runtime as vt;
///
/// static USER: vt::ScopedValue<String> = vt::ScopedValue::new();
///
/// USER.bind("ada".to_owned(), || {
///     vt::scope(|scope| {
///         scope.spawn(|| USER.with(|user| assert_eq!(user, "ada")));
///     });
/// });
/// assert!(!USER.is_bound());
/// ```
///
/// A scope's threads see what was bound *when the scope was opened*. A binding made
/// inside the scope may end before they do, so it does not reach them:
///
/// ```
/// # use final_runtime as vt;
/// static DEPTH: vt::ScopedValue<u32> = vt::ScopedValue::new();
///
/// DEPTH.bind(1, || {
///     vt::scope(|scope| {
///         let child = DEPTH.bind(2, || scope.spawn(|| DEPTH.get()));
///         assert_eq!(child.join().unwrap(), 1);
///     });
/// });
/// ```
///
/// No reference to the value leaves [`with`](Self::with):
///
/// ```compile_fail,E0521
/// static NAME: final_runtime::ScopedValue<String> = final_runtime::ScopedValue::new();
/// let mut kept: Option<&String> = None;
/// NAME.bind(String::new(), || NAME.with(|name| kept = Some(name)));
/// ```
///
/// Nor can one go to a thread of a scope that outlasts the call:
///
/// ```compile_fail,E0521
/// static NAME: final_runtime::ScopedValue<String> = final_runtime::ScopedValue::new();
/// final_runtime::scope(|scope| {
///     NAME.bind(String::new(), || NAME.with(|name| drop(scope.spawn(move || name.len()))));
/// });
/// ```
///
/// The value must be fit to share between threads:
///
/// ```compile_fail,E0599
/// use std::cell::Cell;
/// static HITS: final_runtime::ScopedValue<Cell<u32>> = final_runtime::ScopedValue::new();
/// HITS.bind(Cell::new(0), || ());
/// ```
///
/// And the name must be a `static`, since each use of a `const` would be another name:
///
/// ```compile_fail,E0716
/// const ID: final_runtime::ScopedValue<u32> = final_runtime::ScopedValue::new();
/// ID.bind(1, || ());
/// ```
pub struct ScopedValue<T> {
    /// Its size gives the name an address of its own, and its mutability keeps a
    /// `const` from being borrowed for `'static`.
    identity: AtomicU8,
    value: PhantomData<fn(T) -> T>,
}

impl<T> ScopedValue<T> {
    /// A name that is bound on no thread.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            identity: AtomicU8::new(0),
            value: PhantomData,
        }
    }
}

impl<T: Send + Sync + 'static> ScopedValue<T> {
    fn key(&'static self) -> usize {
        self.identity.as_ptr().addr()
    }

    /// Runs `f` with this name bound to `value`, which hides any outer binding. The
    /// value is dropped when `f` returns or panics.
    pub fn bind<R>(&'static self, value: T, f: impl FnOnce() -> R) -> R {
        Bindings::bind(self.key(), value, f)
    }

    /// Calls `f`, which may park, with the innermost value, or gives `None` if there is
    /// none.
    pub fn try_with<R>(&'static self, f: impl FnOnce(&T) -> R) -> Option<R> {
        let binding = Bindings::find(self.key())?;
        Some(f(binding.value.downcast_ref().expect("a key has one type")))
    }

    /// Calls `f`, which may park, with the innermost value.
    ///
    /// # Panics
    /// If the name is not bound.
    #[track_caller]
    pub fn with<R>(&'static self, f: impl FnOnce(&T) -> R) -> R {
        match self.try_with(f) {
            Some(result) => result,
            None => panic!("this {self:?} is not bound on the calling thread"),
        }
    }

    /// A clone of the innermost value.
    ///
    /// # Panics
    /// If the name is not bound.
    #[track_caller]
    pub fn get(&'static self) -> T
    where
        T: Clone,
    {
        self.with(T::clone)
    }

    /// Whether the caller sees a value.
    pub fn is_bound(&'static self) -> bool {
        self.try_with(|_| ()).is_some()
    }
}

impl<T> Default for ScopedValue<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for ScopedValue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ScopedValue<{}>", std::any::type_name::<T>())
    }
}
