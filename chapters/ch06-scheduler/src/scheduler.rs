//! Work stealing, after the JDK's `ForkJoinPool` in FIFO mode.
//!
//! The rest of the runtime sees the same `Core`, `start` and `schedule` as in chapter 3.

// ANCHOR: imports
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use ch01_continuations::Status;

use crate::carrier::{self, Body, Unstarted};
use crate::idle::Idle;
use crate::queues::Queues;
use crate::residence::{Affinity, Continuations};
use crate::trace::{self, Event};
use crate::{Observer, Thread, current, join};
// ANCHOR_END: imports

// ANCHOR: types
pub(crate) struct Scheduler {
    pub(crate) queues: Queues,
    /// Where each carrier sleeps.
    pub(crate) idle: Vec<Idle>,
    /// Threads that have not finished. No carrier exits until there are none.
    live: AtomicUsize,
    pub(crate) observer: Observer,
}

impl Scheduler {
    pub(crate) fn new(carriers: usize, queues: Queues) -> Arc<Self> {
        Arc::new(Self {
            queues,
            idle: (0..carriers).map(|_| Idle::default()).collect(),
            live: AtomicUsize::new(0),
            observer: Observer::new(carriers),
        })
    }
}

/// What the scheduler keeps in each virtual thread's task.
pub(crate) struct Core {
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) unstarted: Unstarted,
    pub(crate) affinity: Affinity,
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
    let scheduler = &Scheduler::new(carriers, queues);
    let root =
        join::launch(root, |body| scheduler.start(Affinity::resident(), "root", body));
    let root = root.expect("cannot start the root thread");

    std::thread::scope(|scope| {
        for (index, local) in locals.into_iter().enumerate() {
            let carrier = std::thread::Builder::new().name(format!("carrier-{index}"));
            let serve = move || {
                scheduler.queues.adopt(local);
                scheduler.serve(index);
            };
            carrier.spawn_scoped(scope, serve).expect("cannot start a carrier");
        }
    });
    root.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}
// ANCHOR_END: run_on

// ANCHOR: start
/// Starts a resident beside the current thread.
pub(crate) fn start(name: &str, body: Body) -> io::Result<Thread> {
    start_as(Affinity::resident(), name, body)
}

pub(crate) fn start_as(affinity: Affinity, name: &str, body: Body) -> io::Result<Thread> {
    current().core().scheduler.start(affinity, name, body)
}

impl Scheduler {
    pub(crate) fn start(
        self: &Arc<Self>,
        affinity: Affinity,
        name: &str,
        body: Body,
    ) -> io::Result<Thread> {
        let core = Core {
            scheduler: Arc::clone(self),
            unstarted: Unstarted::new(body)?,
            affinity,
        };
        let thread = Thread::new(name, Some(core));
        self.live.fetch_add(1, SeqCst);
        trace::record(name, Event::Spawn, "");
        schedule(thread.clone());
        Ok(thread)
    }
}
// ANCHOR_END: start

// ANCHOR: schedule
/// Queues a runnable thread, and wakes a carrier that can run it.
pub(crate) fn schedule(thread: Thread) {
    let scheduler = Arc::clone(&thread.core().scheduler);
    if let Some(home) = thread.core().affinity.home() {
        scheduler.queues.push_home(home, thread);
        scheduler.idle[home].wake();
    } else {
        scheduler.queues.push_stealable(thread);
        scheduler.announce_work();
    }
}
// ANCHOR_END: schedule

impl Scheduler {
    // ANCHOR: serve
    /// A carrier's loop.
    fn serve(&self, index: usize) {
        let mut continuations = Continuations::new(index);
        let mut turn = 0;
        while let Some(thread) = self.next_task(index, turn) {
            turn += 1;
            let mut continuation = continuations.fetch(&thread);
            self.observer.update(index, |carrier| {
                carrier.mounted = Some(thread.clone());
                carrier.mounts += 1;
            });
            let status = carrier::mount(&thread, &mut continuation);
            self.observer.update(index, |carrier| carrier.mounted = None);

            // Store it first: after `unmount`, another carrier may come for it.
            match status {
                Status::Suspended => continuations.store(&thread, continuation),
                Status::Finished => self.count_finish(),
            }
            carrier::unmount(thread, status);
        }
    }
    // ANCHOR_END: serve

    // ANCHOR: next_task
    /// Finds a thread, sleeping until there is one. `None` means that all have finished.
    pub(crate) fn next_task(&self, index: usize, turn: usize) -> Option<Thread> {
        while !self.all_finished() {
            let found = self.queues.pop(index, turn).or_else(|| self.steal(index));
            if found.is_some() {
                // We may have been woken for work that we are leaving. Pass it on.
                if self.queues.has_stealable() {
                    self.announce_work();
                }
                return found;
            }
            self.sleep(index);
        }
        None
    }

    fn steal(&self, index: usize) -> Option<Thread> {
        let thread = self.queues.steal(index)?;
        self.observer.update(index, |carrier| carrier.steals += 1);
        Some(thread)
    }

    pub(crate) fn sleep(&self, index: usize) {
        let last_look = || self.queues.has_work_for(index) || self.all_finished();
        self.idle[index].sleep_unless(last_look);
    }
    // ANCHOR_END: next_task

    // ANCHOR: wake
    fn announce_work(&self) {
        for carrier in &self.idle {
            if carrier.wake() {
                return;
            }
        }
    }

    fn count_finish(&self) {
        if self.live.fetch_sub(1, SeqCst) == 1 {
            for carrier in &self.idle {
                carrier.wake();
            }
        }
    }

    fn all_finished(&self) -> bool {
        self.live.load(SeqCst) == 0
    }
    // ANCHOR_END: wake
}
