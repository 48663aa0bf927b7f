//! Workers: the places where threads wait for a carrier.
//!
//! A scheduler has a fixed number of workers, its parallelism. One carrier *serves* each at a
//! time, and can be [replaced](super::replacement). Any OS thread may add to a worker's queues
//! and take from them.
//!
//! Loom models: `next_task`, `replacement`, `shutdown`.

use crossbeam_utils::CachePadded;

use super::driver::Driver;
use super::idle::Idle;
use super::next_slot::NextSlot;
use super::queue::{Entry, Injector, Queue};
use super::replacement::MountStatus;
use super::shutdown::{Shutdown, Stop};
use crate::rt::task::Runnable;
use crate::util::shim::Ordering::Relaxed;
use crate::util::shim::{AtomicBool, AtomicU64};

pub(crate) struct Worker {
    pub(crate) next: NextSlot,
    /// How many turns its carriers have begun. Only the one that serves it writes this.
    turns: AtomicU64,
    /// Whether recent turns took less time than waking another carrier does. While that holds,
    /// the thread in the slot is about to run anyway, and no carrier is woken for it.
    turns_are_short: AtomicBool,
    /// Threads whose wait has ended.
    pub(crate) woken: Queue,
    /// Threads that are new, or have yielded.
    pub(crate) background: Queue,
    pub(crate) driver: Driver,
}

impl Worker {
    #[inline]
    pub(crate) fn turns(&self) -> u64 {
        self.turns.load(Relaxed)
    }

    #[inline]
    pub(crate) fn count_turn(&self) {
        self.turns.store(self.turns() + 1, Relaxed);
    }

    #[inline]
    pub(crate) fn turns_are_short(&self) -> bool {
        self.turns_are_short.load(Relaxed)
    }

    pub(crate) fn set_turns_are_short(&self, are_short: bool) {
        self.turns_are_short.store(are_short, Relaxed);
    }

    /// How many entries are in its two queues.
    pub(crate) fn len(&self) -> usize {
        self.woken.len() + self.background.len()
    }

    /// Whether another carrier should come for one of its threads.
    fn has_work_to_share(&self) -> bool {
        !(self.woken.is_empty()
            && self.background.is_empty()
            && (self.next.is_empty() || self.turns_are_short()))
    }
}

/// All that the carriers share in order to find work, to sleep and to stop.
pub(crate) struct Workers {
    pub(crate) all: Box<[CachePadded<Worker>]>,
    /// Threads that were spawned or woken outside the carriers.
    pub(crate) injector: Injector,
    pub(crate) idle: CachePadded<Idle<usize>>,
    pub(crate) shutdown: Shutdown,
}

impl Workers {
    pub(crate) fn new(drivers: Vec<Driver>) -> Self {
        let worker = |driver| Worker {
            next: NextSlot::new(),
            turns: AtomicU64::new(0),
            turns_are_short: AtomicBool::new(false),
            woken: Queue::default(),
            background: Queue::default(),
            driver,
        };
        Self {
            shutdown: Shutdown::new(drivers.len()),
            all: drivers
                .into_iter()
                .map(worker)
                .map(CachePadded::new)
                .collect(),
            injector: Injector::default(),
            idle: CachePadded::default(),
        }
    }

    pub(crate) fn has_work_to_share(&self) -> bool {
        !self.injector.is_empty() || self.all.iter().any(|worker| worker.has_work_to_share())
    }

    /// Follows each push that the pusher's own carrier is not about to take.
    #[inline]
    pub(crate) fn announce_work(&self) {
        self.wake(self.idle.work_added());
    }

    #[inline]
    pub(crate) fn wake(&self, sleeper: Option<usize>) {
        if let Some(index) = sleeper {
            self.all[index].driver.interrupt();
        }
    }

    pub(crate) fn inject(&self, entry: Entry) {
        self.injector.push(entry);
        self.announce_work();
    }

    /// Makes `thread` the next to run on a worker whose carrier is about to look for one.
    #[inline]
    pub(crate) fn run_next(&self, worker: &Worker, thread: Runnable) {
        if let Some(displaced) = worker.next.replace(Some(thread)) {
            worker.woken.push(Entry::Ready(displaced));
            self.announce_work();
        }
    }

    /// As [`run_next`](Self::run_next), from a mounted thread, which may go on for any time.
    #[inline]
    pub(crate) fn wake_from_mounted(
        &self,
        worker: &Worker,
        thread: Runnable,
        status: &MountStatus,
    ) {
        self.run_next(worker, thread);
        if status.is_replaced() {
            self.empty_slot(worker);
        } else if !worker.turns_are_short() {
            self.announce_work();
        }
    }

    /// Moves the thread in a worker's slot to where every carrier looks for one.
    pub(crate) fn empty_slot(&self, worker: &Worker) {
        if let Some(thread) = worker.next.replace(None) {
            worker.woken.push(Entry::Ready(thread));
            self.announce_work();
        }
    }

    /// Lets the carriers stop when the last thread ends. Returns whether it has.
    pub(crate) fn close(&self) -> bool {
        self.shutdown.close();
        self.interrupt_all();
        self.try_stop()
    }

    /// Whether the scheduler is closing and has no thread left. It then takes no more.
    pub(crate) fn try_stop(&self) -> bool {
        let outcome = self.shutdown.try_stop();
        if outcome == Stop::JustNow {
            self.interrupt_all();
        }
        outcome != Stop::NotYet
    }

    fn interrupt_all(&self) {
        self.all.iter().for_each(|worker| worker.driver.interrupt());
    }
}
