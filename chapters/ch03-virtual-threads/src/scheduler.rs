//! One queue and one carrier. Chapter 6 replaces this file.

// ANCHOR: imports
use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Condvar, Mutex};

use ch01_continuations::Status;

use crate::carrier::{self, Body, Seed};
use crate::trace::{self, Event};
use crate::{Thread, current, join};
// ANCHOR_END: imports

// ANCHOR: types
#[derive(Default)]
struct Scheduler {
    /// Behind a lock, because any OS thread may unpark.
    runnable: Mutex<VecDeque<Thread>>,
    not_empty: Condvar,
}

/// What the scheduler keeps in each virtual thread's record.
pub(crate) struct Task {
    scheduler: Arc<Scheduler>,
    seed: Seed,
}
// ANCHOR_END: types

// ANCHOR: run
/// Runs `root` as a virtual thread on a new carrier, and waits for it and for every
/// thread spawned there. A panic in `root` becomes the caller's.
pub fn run<T: Send + 'static>(root: impl FnOnce() -> T + Send + 'static) -> T {
    let scheduler = Arc::new(Scheduler::default());
    let root = join::launch(root, |body| start_on(&scheduler, "root", body));
    let root = root.expect("cannot start the root thread");

    let carrier = std::thread::Builder::new().name("carrier-0".into());
    let carrier = carrier.spawn(move || carry(&scheduler));
    carrier.expect("cannot start a carrier").join().expect("the carrier panicked");
    root.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}
// ANCHOR_END: run

// ANCHOR: start
/// Starts a thread beside the current one.
pub(crate) fn start(name: &str, body: Body) -> io::Result<Thread> {
    start_on(&current().task().scheduler, name, body)
}

fn start_on(scheduler: &Arc<Scheduler>, name: &str, body: Body) -> io::Result<Thread> {
    let task = Task { scheduler: Arc::clone(scheduler), seed: Seed::new(body)? };
    let thread = Thread::new(name, Some(task));
    trace::record(name, Event::Spawn, "");
    enqueue(thread.clone());
    Ok(thread)
}
// ANCHOR_END: start

// ANCHOR: enqueue
/// Puts a runnable thread at the back of the queue.
pub(crate) fn enqueue(thread: Thread) {
    let scheduler = Arc::clone(&thread.task().scheduler);
    scheduler.runnable.lock().unwrap().push_back(thread);
    scheduler.not_empty.notify_one();
}

impl Scheduler {
    /// The next thread to run, or `None` if none is queued and none can be.
    fn next(&self, some_are_suspended: bool) -> Option<Thread> {
        let runnable = self.runnable.lock().unwrap();
        let idle = |queue: &mut VecDeque<_>| queue.is_empty() && some_are_suspended;
        self.not_empty.wait_while(runnable, idle).unwrap().pop_front()
    }
}
// ANCHOR_END: enqueue

// ANCHOR: carry
/// The carrier's whole life. It ends only when every thread has finished.
fn carry(scheduler: &Scheduler) {
    // Continuations are not `Send`, and never leave this function.
    let mut suspended = HashMap::new();

    while let Some(thread) = scheduler.next(!suspended.is_empty()) {
        let mut continuation =
            suspended.remove(&thread.id()).unwrap_or_else(|| thread.task().seed.sprout());
        let status = carrier::mount(&thread, &mut continuation);
        if status == Status::Suspended {
            suspended.insert(thread.id(), continuation);
        }
        carrier::unmount(thread, status);
    }
}
// ANCHOR_END: carry
