//! The process's one table of listeners, and the two ways to wake one.

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::bell::Bell;
use super::flag::{Flag, Key, Listeners};
use crate::thread::Thread;

#[derive(Clone)]
pub(super) enum Listener {
    Parked(Thread),
    /// An OS thread in `poll(2)`, which an unpark does not end.
    Polling(Arc<Bell>),
}

/// A prime, so that aligned addresses spread over all the shards.
const SHARDS: usize = 61;

static TABLE: [CachePadded<Listeners<Listener>>; SHARDS] =
    [const { CachePadded::new(Listeners::new()) }; SHARDS];

fn shard(address: usize) -> &'static Listeners<Listener> {
    &TABLE[address % SHARDS]
}

/// Raises `flag`, and wakes those who listen for it. This never switches.
pub(crate) fn raise(flag: &Flag) {
    for listener in shard(flag.address()).raise(flag) {
        match listener {
            Listener::Parked(thread) => thread.wake(),
            Listener::Polling(bell) => bell.ring(),
        }
    }
}

/// Keeps a listener in the table until it is dropped.
pub(super) struct Listening(Key);

impl Listening {
    pub(super) fn to(flag: &Flag, listener: Listener) -> Self {
        Self(shard(flag.address()).add(flag, listener))
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        shard(self.0.address).remove(&self.0);
    }
}
