//! One thread's `local!` values.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::panics::contain;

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
    pub(super) fn destroy(&self) {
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
