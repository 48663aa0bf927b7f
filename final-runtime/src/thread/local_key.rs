//! [`local!`](crate::local) and [`LocalKey`].

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::{error, fmt, ptr};

use crate::rt::scheduler;
use crate::rt::task::locals::{self, Lookup};
use crate::util::macros::opaque_debug;

/// Declares values of which each virtual thread has its own, with the syntax of
/// [`std::thread_local!`]. Each is a [`LocalKey`].
///
/// ```
/// use final_runtime as vt;
/// use std::cell::{Cell, RefCell};
///
/// vt::local! {
///     static CALLS: Cell<u32> = const { Cell::new(0) };
///     pub static LOG: RefCell<Vec<String>> = RefCell::default();
/// }
///
/// CALLS.set(1);
/// assert_eq!(vt::spawn(|| CALLS.get()).join().unwrap(), 0);
/// ```
#[macro_export]
macro_rules! local {
    ($($(#[$attribute:meta])* $vis:vis static $name:ident: $type:ty = $init:expr);* $(;)?) => {
        $($(#[$attribute])* $vis static $name: $crate::LocalKey<$type> =
            $crate::LocalKey::new(|| $init);)*
    };
}

/// A value of which each thread, virtual or not, has its own, like
/// [`std::thread::LocalKey`]. [`local!`](crate::local) declares one.
///
/// For most threads `thread_local!` does as well. This differs in two ways: a
/// [compact](crate::Builder::spawn_compact) thread has its own values too, and a panic in a
/// destructor does not abort the process.
///
/// A thread's value is made at its first use. When the thread ends, and before `join`
/// returns, its values are dropped, the newest first. Their destructors run on the thread
/// itself and may park. If one panics, the panic is printed and the rest still run.
///
/// Nothing is inherited: a scoped child has values of its own, and so has the OS thread
/// that runs a [`blocking`](crate::blocking) call. For that, use a
/// [`ScopedValue`](crate::ScopedValue).
///
/// A cache in one is made again for every thread, unless it is used inside
/// [`on_carrier`](crate::on_carrier).
/// [`Metrics::local_values`](crate::diagnostics::Metrics::local_values) counts the values.
///
/// ```
/// use final_runtime as vt;
/// use std::cell::RefCell;
///
/// vt::local!(static STEPS: RefCell<Vec<&'static str>> = RefCell::default());
///
/// STEPS.with_borrow_mut(|steps| steps.push("parse"));
/// assert_eq!(STEPS.take(), ["parse"]);
/// ```
///
/// No reference to the value leaves [`with`](Self::with):
///
/// ```compile_fail,E0521
/// final_runtime::local!(static NAME: String = String::new());
/// let mut kept: Option<&String> = None;
/// NAME.with(|name| kept = Some(name));
/// ```
pub struct LocalKey<T: 'static> {
    init: fn() -> T,
}

/// The error of [`LocalKey::try_with`]: the value has been, or is being, dropped.
///
/// ```
/// final_runtime::local!(static ID: u32 = 7);
/// let id: Result<u32, final_runtime::AccessError> = ID.try_with(|id| *id);
/// assert_eq!(id, Ok(7));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccessError;

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("already destroyed")
    }
}

impl error::Error for AccessError {}

/// A value that shows in the metrics, if it is a virtual thread's. The thread that made
/// it drops it.
struct Counted<T> {
    value: T,
    is_counted: bool,
}

impl<T> Counted<T> {
    fn new(value: T) -> Self {
        let counted = Self {
            value,
            is_counted: locals::are_virtual(),
        };
        counted.count(1);
        counted
    }

    fn count(&self, change: isize) {
        if self.is_counted {
            scheduler::with_current(|scheduler| scheduler.local_values.fetch_add(change, Relaxed));
        }
    }
}

impl<T> Drop for Counted<T> {
    fn drop(&mut self) {
        self.count(-1);
    }
}

impl<T> LocalKey<T> {
    /// For [`local!`](crate::local) alone.
    #[doc(hidden)]
    pub const fn new(init: fn() -> T) -> Self {
        Self { init }
    }

    /// Calls `f`, which may park, with the calling thread's value.
    ///
    /// # Panics
    /// If the value has been, or is being, dropped.
    #[track_caller]
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        expect_alive(self.try_with(f))
    }

    /// Like [`with`](Self::with), for use in destructors.
    ///
    /// # Errors
    /// If the value has been, or is being, dropped.
    #[inline]
    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> Result<R, AccessError> {
        self.access(self.init, f)
    }

    #[inline]
    fn access<R>(
        &'static self,
        init: impl FnOnce() -> T,
        f: impl FnOnce(&T) -> R,
    ) -> Result<R, AccessError> {
        let key = ptr::from_ref(self).addr();
        let value = locals::with(|locals| match locals.find(key) {
            Lookup::Found(value) => Ok(value),
            Lookup::Destroyed => Err(AccessError),
            Lookup::Unused => {
                let value: Rc<dyn Any> = Rc::new(Counted::new(init()));
                drop(locals.insert(key, Rc::clone(&value)));
                Ok(value)
            }
        })?;
        let Counted { value, .. } = value.downcast_ref().expect("a key has one type");
        Ok(f(value))
    }

    /// Makes `value` the first value, or else gives it to `assign`.
    #[track_caller]
    fn init_or(&'static self, value: T, assign: impl FnOnce(&T, T)) {
        let value = Cell::new(Some(value));
        let init = || value.take().expect("set above");
        expect_alive(self.access(init, |old| value.take().map(|new| assign(old, new))));
    }
}

#[track_caller]
fn expect_alive<R>(result: Result<R, AccessError>) -> R {
    result.expect("cannot access a `local!` value during or after its destruction")
}

/// Each of these panics where [`with`](Self::with) does.
impl<T> LocalKey<Cell<T>> {
    /// Sets the value. If it is the first, the initialiser does not run.
    pub fn set(&'static self, value: T) {
        self.init_or(Cell::new(value), |old, new| old.set(new.into_inner()));
    }

    /// A copy of the value.
    pub fn get(&'static self) -> T
    where
        T: Copy,
    {
        self.with(Cell::get)
    }

    /// Takes the value, and leaves the default.
    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(Cell::take)
    }

    /// Sets the value, and returns the old one.
    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }

    /// Sets the value to what `f` makes of it.
    pub fn update(&'static self, f: impl FnOnce(T) -> T)
    where
        T: Copy,
    {
        self.with(|cell| cell.update(f));
    }
}

/// Each of these panics where [`with`](Self::with) does, or the [`RefCell`] would.
impl<T> LocalKey<RefCell<T>> {
    /// Calls `f` with a reference to the value.
    pub fn with_borrow<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        self.with(|cell| f(&cell.borrow()))
    }

    /// Calls `f` with a mutable reference to the value.
    pub fn with_borrow_mut<F: FnOnce(&mut T) -> R, R>(&'static self, f: F) -> R {
        self.with(|cell| f(&mut cell.borrow_mut()))
    }

    /// Sets the value. If it is the first, the initialiser does not run.
    pub fn set(&'static self, value: T) {
        self.init_or(RefCell::new(value), |old, new| {
            drop(old.replace(new.into_inner()))
        });
    }

    /// Takes the value, and leaves the default.
    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(RefCell::take)
    }

    /// Sets the value, and returns the old one.
    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

opaque_debug!(LocalKey[T]);
