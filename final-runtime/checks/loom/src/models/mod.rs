//! One module for each protocol. A lost wake-up shows as loom's "deadlock", and a
//! missing ordering as its "causality violation" on a [`Data`].

mod barrier;
mod cancel;
mod cancel_chain;
mod channel;
mod close;
mod compensator;
mod condvar;
mod doorbell;
mod fixtures;
mod futex;
mod idle;
mod join;
mod limit;
mod live_count;
mod mode;
mod mutex;
mod next_slot;
mod next_task;
mod once;
mod park;
mod permit;
mod raw_lock;
mod readiness;
mod references;
mod replacement;
mod run_stack;
mod rwlock;
mod scope;
mod select;
mod semaphore;
mod shutdown;
mod sleep;
mod watchdog_idle;

use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use crate::rt::task::{self, Thread};
use crate::util::shim::{UnsafeCell, WITNESSING, prepare_fences};

/// Runs `model` in the orders that have at most `preemptions`, or as many as
/// `LOOM_MAX_PREEMPTIONS` says. A second search adds those that loom passes over (see
/// [`Witnessed`](crate::util::shim::Witnessed)). That is much slower, so it has one fewer.
fn check(preemptions: usize, model: fn()) {
    // Loom maps a stack for each thread of each run. Two models that do so at once slow each
    // other down in the kernel by more than the second core gains.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _guard = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    for witnessing in [false, true] {
        WITNESSING.set(witnessing);
        let mut builder = loom::model::Builder::new();
        let bound = preemptions - usize::from(witnessing);
        builder.preemption_bound.get_or_insert(bound);
        builder.check(move || {
            prepare_fences();
            model();
        });
    }
}

/// Starts a thread that shares `shared`. Loom's threads are all on one OS thread.
fn share<S: 'static, T: 'static>(
    shared: &Rc<S>,
    body: impl FnOnce(&S) -> T + 'static,
) -> Running<T> {
    let shared = Rc::clone(shared);
    let (thread, joiner) = task::spawn(move || body(&shared));
    Running { thread, joiner }
}

struct Running<T> {
    thread: Thread,
    joiner: loom::thread::JoinHandle<T>,
}

impl<T> Running<T> {
    fn join(self) -> T {
        self.joiner.join().unwrap()
    }
}

/// Starts a timer for `thread`, which fires at any moment.
fn start_timer(thread: &Thread) {
    let thread = thread.clone();
    loom::thread::spawn(move || thread.time_out());
}

/// Plain memory. Loom fails the model if two accesses are not ordered.
struct Data(UnsafeCell<u32>);

impl Default for Data {
    fn default() -> Self {
        Self(UnsafeCell::new(0))
    }
}

impl Data {
    fn add(&self, amount: u32) -> u32 {
        // SAFETY: loom runs one thread at a time, and checks the ordering itself.
        self.0.with_mut(|value| unsafe {
            *value += amount;
            *value
        })
    }

    fn get(&self) -> u32 {
        self.add(0)
    }
}
