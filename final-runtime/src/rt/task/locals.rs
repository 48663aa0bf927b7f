//! One thread's `local!` values.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::{context, is_compact, is_virtual};
use crate::rt::tls;
use crate::util::panics::contain;

thread_local! {
    /// It has no destructor, so that those of other thread-locals can still use it.
    static OWN: ManuallyDrop<Locals> = const { ManuallyDrop::new(Locals::new()) };
    static DESTROY_AT_EXIT: DestroyAtExit = const { DestroyAtExit };
}

struct DestroyAtExit;

impl Drop for DestroyAtExit {
    fn drop(&mut self) {
        OWN.with(|locals| locals.destroy());
    }
}

/// Whether the values that the caller sees end with a virtual thread. They need not be `Send`,
/// so inside `on_carrier` a thread sees the carrier's.
#[inline]
pub(crate) fn are_virtual() -> bool {
    is_virtual() && !tls::is_on_carrier()
}

/// Calls `f`, which may park, with the caller's values. They are in a thread-local, except for a
/// compact thread, which has no thread-locals of its own.
#[inline]
pub(crate) fn with<R>(f: impl FnOnce(&Locals) -> R) -> R {
    if is_compact() && are_virtual() {
        return context::with(|context| f(&context.compact_locals));
    }
    // A virtual thread needs this only if it calls `exit`, or makes its first value in the
    // destructor of a thread-local. It fails once the values are being destroyed.
    let _ = DESTROY_AT_EXIT.try_with(|_| ());
    OWN.with(|locals| f(locals))
}

/// A virtual thread calls this when its closure has returned.
#[inline(never)]
pub(super) fn destroy_own() {
    if is_compact() {
        context::peek(|context| context.compact_locals.destroy());
    } else if OWN.with(|locals| !locals.entries.borrow().is_empty()) {
        OWN.with(|locals| locals.destroy());
    }
}

/// It is a list, so that a thread pays for the keys that it uses, and not for all that
/// the program has.
#[derive(Default)]
pub(crate) struct Locals {
    entries: RefCell<Vec<Entry>>,
    has_ended: Cell<bool>,
}

struct Entry {
    /// The address of the `LocalKey`.
    key: usize,
    /// `None` from the start of its destructor.
    value: Option<Rc<dyn Any>>,
}

pub(crate) enum Lookup {
    Found(Rc<dyn Any>),
    Unused,
    Destroyed,
}

impl Locals {
    const fn new() -> Self {
        Self {
            entries: RefCell::new(Vec::new()),
            has_ended: Cell::new(false),
        }
    }

    #[inline]
    pub(crate) fn find(&self, key: usize) -> Lookup {
        match self.entries.borrow().iter().find(|entry| entry.key == key) {
            Some(entry) => entry.value.clone().map_or(Lookup::Destroyed, Lookup::Found),
            None if self.has_ended.get() => Lookup::Destroyed,
            None => Lookup::Unused,
        }
    }

    /// Returns the value that the key had, if its initialiser has used it.
    pub(crate) fn insert(&self, key: usize, value: Rc<dyn Any>) -> Option<Rc<dyn Any>> {
        let mut entries = self.entries.borrow_mut();
        if let Some(entry) = entries.iter_mut().find(|entry| entry.key == key) {
            return entry.value.replace(value);
        }
        let value = Some(value);
        entries.push(Entry { key, value });
        None
    }

    /// Drops the values, the newest first, and any that their destructors make. A key
    /// gets no second value, so this ends.
    fn destroy(&self) {
        while let Some(value) = self.take_newest() {
            contain(|| drop(value));
        }
        self.has_ended.set(true);
        self.entries.take();
    }

    fn take_newest(&self) -> Option<Rc<dyn Any>> {
        let mut entries = self.entries.borrow_mut();
        entries
            .iter_mut()
            .rev()
            .find_map(|entry| entry.value.take())
    }
}
