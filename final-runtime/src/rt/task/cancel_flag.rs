//! The cancellation protocol: a thread that waits hears of a flag that is raised.
//!
//! A [`Flag`] is one byte, so that every thread can have one, and once raised it stays
//! so. Those who want to hear of it are kept elsewhere, in [`Listeners`], under its
//! address. A waiter listens, *then* looks at the flag, and then parks. A canceller
//! raises the flag, *then* wakes whoever listens.
//!
//! **Orderings.** Both take the listeners' lock between their two steps. If the waiter
//! has it first, it is woken; if the canceller does, the waiter sees the flag. Raising
//! also releases what the canceller wrote before, and seeing the flag acquires that.
//!
//! Loom models: `cancel`.

use std::collections::BTreeMap;

use slab::Slab;

use crate::util::shim::Ordering::{Acquire, Release};
use crate::util::shim::{AtomicBool, Lock};

#[derive(Default)]
pub(crate) struct Flag(AtomicBool);

impl Flag {
    #[inline]
    pub(crate) fn is_raised(&self) -> bool {
        self.0.load(Acquire)
    }

    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

/// Who listens for which flag.
pub(crate) struct Listeners<L>(Lock<BTreeMap<usize, Slab<L>>>);

/// One entry among the [`Listeners`].
pub(crate) struct Key {
    pub(super) address: usize,
    slot: usize,
}

impl<L: Clone> Listeners<L> {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self(Lock::new(BTreeMap::new()))
    }

    #[cfg(loom)]
    pub(crate) fn new() -> Self {
        Self(Lock::default())
    }

    pub(crate) fn add(&self, flag: &Flag, listener: L) -> Key {
        let address = flag.address();
        let slot = self.0.lock().entry(address).or_default().insert(listener);
        Key { address, slot }
    }

    /// Each key is removed once.
    pub(crate) fn remove(&self, key: &Key) -> L {
        let mut flags = self.0.lock();
        let listeners = flags.get_mut(&key.address).expect("the key is in use");
        let listener = listeners.remove(key.slot);
        if listeners.is_empty() {
            flags.remove(&key.address);
        }
        listener
    }

    /// Raises the flag. The first to do so gets its listeners, to wake.
    #[must_use]
    pub(crate) fn raise(&self, flag: &Flag) -> Vec<L> {
        if flag.0.swap(true, Release) {
            return Vec::new();
        }
        let flags = self.0.lock();
        let listeners = flags.get(&flag.address()).into_iter().flatten();
        listeners.map(|(_, listener)| listener.clone()).collect()
    }
}
