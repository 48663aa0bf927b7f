//! The token protocol: an event reaches its descriptor, and a close loses nobody else's.
//!
//! The kernel names a descriptor by a token, which is its slot here. An event can outlive
//! its descriptor, and find the slot empty or reach the next one with that token. That
//! costs one needless attempt and nothing else, so tokens carry no generation.
//!
//! **Orderings.** Everything is under one lock. The wakers of tasks are a user's code,
//! which may close a descriptor, so they are woken after it.
//!
//! Loom models: `close`.

use std::sync::Arc;

use slab::Slab;

use super::readiness::Readiness;
use crate::future::ForeignWaker;
use crate::shim::Lock;

/// A descriptor's readiness in each direction.
#[derive(Default)]
pub(crate) struct Interests {
    pub(crate) read: Readiness,
    pub(crate) write: Readiness,
}

/// What the kernel has said of one descriptor.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub(crate) token: usize,
    pub(crate) readable: bool,
    pub(crate) writable: bool,
    /// Whether a short read no longer shows that nothing is left.
    pub(crate) unusual: bool,
}

/// The descriptors that one poller watches.
#[derive(Default)]
pub(crate) struct Sources(Lock<Slab<Arc<Interests>>>);

impl Sources {
    /// Gives its token.
    pub(crate) fn insert(&self, source: Arc<Interests>) -> usize {
        self.0.lock().insert(source)
    }

    pub(crate) fn remove(&self, token: usize) {
        self.0.lock().remove(token);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// Wakes whoever waits for `events`. `wakers` is room to work in, and is left empty.
    #[inline]
    pub(crate) fn dispatch(
        &self,
        events: impl Iterator<Item = Event>,
        wakers: &mut Vec<ForeignWaker>,
    ) {
        let sources = self.0.lock();
        // ANCHOR: dispatch
        for event in events {
            let Some(source) = sources.get(event.token) else {
                continue;
            };
            if event.readable || event.unusual {
                wakers.extend(source.read.notify(event.unusual));
            }
            if event.writable {
                wakers.extend(source.write.notify(false));
            }
        }
        // ANCHOR_END: dispatch
        drop(sources);
        wakers.drain(..).for_each(|waker| waker.wake());
    }

    /// Makes every waiter try again, and so register with the poller of its own carrier.
    pub(crate) fn wake_all(&self) {
        let tokens = 0..self.0.lock().capacity();
        let everything = |token| Event {
            token,
            readable: true,
            writable: true,
            unusual: true,
        };
        self.dispatch(tokens.map(everything), &mut Vec::new());
    }
}
