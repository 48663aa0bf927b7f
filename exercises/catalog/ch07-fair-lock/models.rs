use std::rc::Rc;

use super::cell::UnsafeCell;
use super::exercise::FairLock;
use super::{model, model_bounded, thread};

/// Loom's threads share one OS thread, so an `Rc` will do.
struct Counter {
    lock: FairLock,
    count: UnsafeCell<usize>,
}

impl Counter {
    fn new() -> Rc<Self> {
        Rc::new(Self {
            lock: FairLock::unlocked(),
            count: UnsafeCell::new(0),
        })
    }

    /// Adds one under the lock, and returns the count from before.
    fn bump(&self) -> usize {
        self.lock.lock();
        // SAFETY: loom fails the model before it allows a racing access.
        let before = self
            .count
            .with_mut(|count| unsafe { count.replace(*count + 1) });
        self.lock.unlock();
        before
    }
}

fn race(others: &[&str], stray_unpark: bool) {
    let counter = Counter::new();
    let threads = Vec::from_iter(others.iter().map(|name| {
        let counter = counter.clone();
        thread::spawn_named(name, move || counter.bump())
    }));
    if stray_unpark {
        thread::current().unpark();
    }
    let mut seen = vec![counter.bump()];
    seen.extend(threads.into_iter().map(|thread| thread.join().unwrap()));
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..=others.len()));
    assert!(
        counter.lock.try_lock(),
        "everyone has unlocked, but the lock is not free"
    );
}

#[test]
fn two_threads_take_turns() {
    model(|| race(&["other"], false));
}

#[test]
fn a_stray_unpark_is_not_a_turn() {
    model(|| race(&["other"], true));
}

#[test]
fn nobody_gets_in_ahead_of_a_waiter() {
    model(|| {
        let lock = Rc::new(FairLock::unlocked());
        lock.lock();
        let theirs = lock.clone();
        // It keeps the lock once it has it.
        let waiter = thread::spawn_named("waiter", move || theirs.lock());
        while lock.waiting() == 0 {
            thread::yield_now();
        }
        lock.unlock();
        assert!(!lock.try_lock(), "`try_lock` barged");
        waiter.join().unwrap();
    });
}

#[test]
fn the_old_owner_goes_to_the_back() {
    model(|| {
        let counter = Counter::new();
        counter.lock.lock();
        let theirs = counter.clone();
        let waiter = thread::spawn_named("waiter", move || theirs.bump());
        while counter.lock.waiting() == 0 {
            thread::yield_now();
        }
        counter.lock.unlock();
        assert_eq!(counter.bump(), 1, "`lock` barged");
        waiter.join().unwrap();
    });
}

#[test]
fn three_threads_take_turns() {
    model_bounded(2, || race(&["second", "third"], false));
}
