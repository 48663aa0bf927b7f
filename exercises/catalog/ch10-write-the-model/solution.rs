//! Models of the semaphore.

use std::rc::Rc;

use super::cell::UnsafeCell;
use super::given::Semaphore;
use super::{model, thread};

/// Runs every model.
pub fn models() {
    // HOLE: call `model` once for each story
    // A waiter is woken, and sees what was written before the release.
    model(|| {
        let shared = Rc::new((Semaphore::new(0), UnsafeCell::new(())));
        let theirs = shared.clone();
        thread::spawn_named("waiter", move || {
            theirs.0.acquire();
            theirs.1.with_mut(|_| ());
        });
        shared.1.with_mut(|_| ());
        shared.0.release();
    });

    // One permit goes to exactly one of two rivals.
    model(|| {
        let semaphore = Rc::new(Semaphore::new(1));
        let theirs = semaphore.clone();
        let rival = thread::spawn_named("rival", move || theirs.try_acquire());
        let won = semaphore.try_acquire();
        assert_ne!(won, rival.join().unwrap());
    });

    // Two releases in a row wake two waiters.
    super::model_bounded(2, || {
        let semaphore = Rc::new(Semaphore::new(0));
        for name in ["first", "second"] {
            let theirs = semaphore.clone();
            thread::spawn_named(name, move || theirs.acquire());
        }
        semaphore.release();
        semaphore.release();
    });
    // END
}
