//! pthread mutexes that are held across calls which would otherwise park.
//!
//! libc knows a holder by its OS thread. If a holder left its carrier, a neighbour could enter a
//! recursive mutex and lose a count, and the holder could fail to unlock it.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::locks::increment;
use crate::actor::Actor;

const TURNS: usize = 10;

/// It is on the heap, so a compact actor may share it.
struct Counter {
    mutex: UnsafeCell<libc::pthread_mutex_t>,
    count: UnsafeCell<usize>,
    /// How many times over a holder may lock it.
    deepest: usize,
}

// SAFETY: a pthread mutex is made to be shared, and only its holder uses the count.
unsafe impl Sync for Counter {}

impl Counter {
    fn new(kind: c_int, deepest: usize) -> Arc<Self> {
        let counter = Arc::new(Self {
            mutex: UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER),
            count: UnsafeCell::new(0),
            deepest,
        });
        let mut attributes = MaybeUninit::uninit();
        let attributes = attributes.as_mut_ptr();
        // SAFETY: the first call initialises the attributes, and the mutex is in its final place.
        unsafe {
            assert_eq!(libc::pthread_mutexattr_init(attributes), 0);
            assert_eq!(libc::pthread_mutexattr_settype(attributes, kind), 0);
            assert_eq!(libc::pthread_mutex_init(counter.mutex.get(), attributes), 0);
            assert_eq!(libc::pthread_mutexattr_destroy(attributes), 0);
        }
        counter
    }

    /// Locks the mutex `depth` times over, and adds one.
    fn add_one(&self, actor: &mut Actor, depth: usize) {
        let mutex = self.mutex.get();
        // SAFETY: the mutex is initialised, and the count is used only while it is held.
        unsafe {
            if actor.random.bool() || libc::pthread_mutex_trylock(mutex) != 0 {
                assert_eq!(libc::pthread_mutex_lock(mutex), 0);
            }
            if depth > 1 {
                self.add_one(actor, depth - 1);
                actor.dawdle();
            } else {
                increment(actor, &mut *self.count.get());
            }
            assert_eq!(libc::pthread_mutex_unlock(mutex), 0);
        }
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        // SAFETY: the mutex is initialised, and nobody else can reach it.
        assert_eq!(unsafe { libc::pthread_mutex_destroy(self.mutex.get()) }, 0);
    }
}

fn count_with(actor: &mut Actor, counter: &Arc<Counter>) -> io::Result<()> {
    let count = actor.random.usize(2..6);
    actor.crowd(count, counter, |actor, counter, _| {
        for _ in 0..TURNS {
            let depth = actor.random.usize(1..=counter.deepest);
            counter.add_one(actor, depth);
            actor.dawdle();
        }
    })?;
    // SAFETY: every actor that used the count has finished.
    assert_eq!(unsafe { *counter.count.get() }, count * TURNS);
    Ok(())
}

pub(super) fn plain(actor: &mut Actor) -> io::Result<()> {
    count_with(actor, &Counter::new(libc::PTHREAD_MUTEX_NORMAL, 1))
}

pub(super) fn recursive(actor: &mut Actor) -> io::Result<()> {
    count_with(actor, &Counter::new(libc::PTHREAD_MUTEX_RECURSIVE, 3))
}
