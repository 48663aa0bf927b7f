//! Values that are bound for the length of a call.
//!
//! A thread's bindings are an immutable list, newest first. So a child inherits all of
//! them by copying one pointer.

// ANCHOR: imports
use std::any::Any;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::{iter, mem, ptr};

use crate::thread::attachment;
// ANCHOR_END: imports

// ANCHOR: bindings
#[derive(Clone, Default)]
pub(crate) struct Bindings(Option<Arc<Binding>>);

struct Binding {
    key: usize,
    value: Arc<dyn Any + Send + Sync>,
    outer: Bindings,
}
// ANCHOR_END: bindings

// ANCHOR: during
impl Bindings {
    pub(crate) fn current() -> Self {
        attachment::<Mutex<Self>>().lock().unwrap().clone()
    }

    /// Makes these the thread's bindings until `call` returns or panics.
    pub(crate) fn during<R>(self, call: impl FnOnce() -> R) -> R {
        struct Restore(Bindings);
        impl Drop for Restore {
            fn drop(&mut self) {
                self.0.swap_with_current();
            }
        }

        let mut restore = Restore(self);
        restore.0.swap_with_current();
        call()
    }

    fn swap_with_current(&mut self) {
        mem::swap(self, &mut attachment::<Mutex<Self>>().lock().unwrap());
    }
}
// ANCHOR_END: during

// ANCHOR: key
/// A key, kept in a `static`, to which a call can bind a value.
pub struct ScopedValue<T> {
    name: &'static str,
    value: PhantomData<fn(T) -> T>,
}

impl<T> ScopedValue<T> {
    /// Makes a key. The name also gives it a size, and so an address of its own.
    pub const fn new(name: &'static str) -> Self {
        Self { name, value: PhantomData }
    }

    /// The name that it was given.
    pub fn name(&self) -> &'static str {
        self.name
    }
}
// ANCHOR_END: key

// ANCHOR: bind
impl<T: Send + Sync + 'static> ScopedValue<T> {
    /// Runs `call` with `value` bound, for this thread and the subtasks that it forks.
    pub fn bind<R>(&'static self, value: T, call: impl FnOnce() -> R) -> R {
        let key = ptr::from_ref(self).addr();
        let binding = Binding { key, value: Arc::new(value), outer: Bindings::current() };
        Bindings(Some(Arc::new(binding))).during(call)
    }

    /// The innermost value bound to this key, if there is one.
    pub fn get(&'static self) -> Option<Arc<T>> {
        let bindings = Bindings::current();
        let binding = iter::successors(bindings.0.as_ref(), |b| b.outer.0.as_ref())
            .find(|binding| binding.key == ptr::from_ref(self).addr())?;
        Some(Arc::clone(&binding.value).downcast().expect("a key has one type"))
    }
}
// ANCHOR_END: bind
