//! Work stealing, after the JDK's `ForkJoinPool` in FIFO mode.
//!
//! The rest of the runtime sees the same `Task`, `start` and `enqueue` as in chapter 3.

// ANCHOR: imports
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use ch01_continuations::Status;

use crate::carrier::{self, Body, Seed};
use crate::idle::Bed;
use crate::queues::Queues;
use crate::residence::{House, Residence};
use crate::trace::{self, Event};
use crate::{Observer, Thread, current, join};
// ANCHOR_END: imports

// ANCHOR: types
pub(crate) struct Scheduler {
    queues: Queues,
    beds: Vec<Bed>,
    /// Threads that have not finished. No carrier exits until there are none.
    live: AtomicUsize,
    pub(crate) observer: Observer,
}

/// What the scheduler keeps in each virtual thread's record.
pub(crate) struct Task {
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) seed: Seed,
    pub(crate) residence: Residence,
}
// ANCHOR_END: types

// ANCHOR: run
/// [`run_on`] with one carrier.
pub fn run<T: Send + 'static>(root: impl FnOnce() -> T + Send + 'static) -> T {
    run_on(1, root)
}
// ANCHOR_END: run

// ANCHOR: run_on
/// Runs `root` as a virtual thread on new carriers, and waits for it and for every
/// thread spawned there. A panic in `root` becomes the caller's.
pub fn run_on<T: Send + 'static>(
    carriers: usize,
    root: impl FnOnce() -> T + Send + 'static,
) -> T {
    assert!(carriers > 0, "a scheduler needs at least one carrier");
    let (queues, locals) = Queues::new(carriers);
    let scheduler = &Arc::new(Scheduler {
        queues,
        beds: locals.iter().map(|_| Bed::default()).collect(),
        live: AtomicUsize::new(0),
        observer: Observer::new(carriers),
    });
    let root =
        join::launch(root, |body| scheduler.start(Residence::resident(), "root", body));
    let root = root.expect("cannot start the root thread");

    std::thread::scope(|scope| {
        for (index, local) in locals.into_iter().enumerate() {
            let carrier = std::thread::Builder::new().name(format!("carrier-{index}"));
            let carry = move || {
                scheduler.queues.adopt(local);
                scheduler.carry(index);
            };
            carrier.spawn_scoped(scope, carry).expect("cannot start a carrier");
        }
    });
    root.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}
// ANCHOR_END: run_on

// ANCHOR: start
/// Starts a resident beside the current thread.
pub(crate) fn start(name: &str, body: Body) -> io::Result<Thread> {
    start_as(Residence::resident(), name, body)
}

pub(crate) fn start_as(kind: Residence, name: &str, body: Body) -> io::Result<Thread> {
    current().task().scheduler.start(kind, name, body)
}

impl Scheduler {
    fn start(
        self: &Arc<Self>,
        kind: Residence,
        name: &str,
        body: Body,
    ) -> io::Result<Thread> {
        let task =
            Task { scheduler: Arc::clone(self), seed: Seed::new(body)?, residence: kind };
        let thread = Thread::new(name, Some(task));
        self.live.fetch_add(1, SeqCst);
        trace::record(name, Event::Spawn, "");
        enqueue(thread.clone());
        Ok(thread)
    }
}
// ANCHOR_END: start

// ANCHOR: enqueue
/// Queues a runnable thread, and wakes a carrier that can run it.
pub(crate) fn enqueue(thread: Thread) {
    let scheduler = Arc::clone(&thread.task().scheduler);
    if let Some(home) = thread.task().residence.home() {
        scheduler.queues.push_home(home, thread);
        scheduler.beds[home].wake();
    } else {
        scheduler.queues.push_stealable(thread);
        scheduler.wake_one();
    }
}
// ANCHOR_END: enqueue

impl Scheduler {
    // ANCHOR: carry
    /// A carrier's whole life.
    fn carry(&self, index: usize) {
        let mut house = House::new(index);
        for thread in (0..).map_while(|turn| self.next(index, turn)) {
            let mut continuation = house.fetch(&thread);
            self.observer.update(index, |carrier| {
                carrier.mounted = Some(thread.clone());
                carrier.mounts += 1;
            });
            let status = carrier::mount(&thread, &mut continuation);
            self.observer.update(index, |carrier| carrier.mounted = None);

            // Store it first: after `unmount`, another carrier may come for it.
            match status {
                Status::Suspended => house.store(&thread, continuation),
                Status::Finished => self.count_finish(),
            }
            carrier::unmount(thread, status);
        }
    }
    // ANCHOR_END: carry

    // ANCHOR: next
    /// Finds a thread, sleeping until there is one. `None` means that all have finished.
    fn next(&self, index: usize, turn: usize) -> Option<Thread> {
        let steal = || {
            let thread = self.queues.steal(index)?;
            self.observer.update(index, |carrier| carrier.steals += 1);
            Some(thread)
        };
        let all_done = || self.live.load(SeqCst) == 0;

        while !all_done() {
            if let Some(thread) = self.queues.pop(index, turn).or_else(steal) {
                // We may have been woken for work that we are leaving. Pass it on.
                if self.queues.has_stealable() {
                    self.wake_one();
                }
                return Some(thread);
            }
            self.beds[index]
                .sleep_unless(|| self.queues.has_work_for(index) || all_done());
        }
        None
    }
    // ANCHOR_END: next

    // ANCHOR: wake
    fn wake_one(&self) {
        self.beds.iter().any(Bed::wake);
    }

    fn count_finish(&self) {
        if self.live.fetch_sub(1, SeqCst) == 1 {
            self.beds.iter().for_each(|bed| _ = bed.wake());
        }
    }
    // ANCHOR_END: wake
}
