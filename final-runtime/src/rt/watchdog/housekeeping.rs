//! Gives memory back after a burst, a little at a time.
//!
//! A pass empties the caches of the carriers that sleep. It releases the stacks that were not needed for
//! a whole period, and the dead pages of threads that have been parked for one. Passes stop when
//! there is nothing left to give back, so an idle runtime does not wake.

use std::time::{Duration, Instant};

use crate::rt::scheduler::{CallKind, RegistryKey, Scheduler};
use crate::rt::task::TaskRef;
use crate::sys::memory;
use crate::time::CoarseInstant;

const SHORTEST_PERIOD: Duration = Duration::from_secs(1);

/// A pass visits every thread. This keeps that to a small share of the time.
const PERIOD_PER_THREAD: Duration = Duration::from_micros(10);

/// The watchdog works for about this long at a time, so that it misses no tick.
const STEP: Duration = Duration::from_micros(300);

/// After so many threads have ended, their headers and closures have left megabytes free in the heap.
const LARGE_BURST: u64 = 10_000;

#[derive(Default)]
pub(super) struct Housekeeping {
    due: Option<Instant>,
    /// The scheduler's count of turns, and when that last changed.
    turns: u64,
    last_activity: CoarseInstant,
    /// Threads that parked before this have been trimmed.
    trimmed_before: CoarseInstant,
    pass: Option<Pass>,
    /// The most threads that have been seen alive since the heap was last trimmed.
    most_threads: u64,
}

struct Pass {
    /// `None` when every thread has been visited.
    next_chunk: Option<RegistryKey>,
    parked_before: CoarseInstant,
}

impl Housekeeping {
    /// Does one step of work, if any is due. Gives the time until the next.
    pub(super) fn step(&mut self, scheduler: &Scheduler, now: Instant) -> Option<Duration> {
        let turns = scheduler.turns();
        let has_run = std::mem::replace(&mut self.turns, turns) != turns;
        if has_run {
            self.last_activity = CoarseInstant::advance(now);
            self.most_threads = self.most_threads.max(live_threads(scheduler));
        }
        if self.due.is_none() && (has_run || scheduler.stacks.has_warm()) {
            self.due = Some(now + period(scheduler));
        }
        if self.due? <= now && self.continue_pass(scheduler, now) {
            let is_more_to_come =
                scheduler.stacks.has_warm() || self.trimmed_before <= self.last_activity;
            self.due = is_more_to_come.then(|| Instant::now() + period(scheduler));
            if !is_more_to_come {
                scheduler.shrink();
                self.trim_heap_after_burst(scheduler);
            }
        }
        Some(self.due?.saturating_duration_since(now))
    }

    fn trim_heap_after_burst(&mut self, scheduler: &Scheduler) {
        let live = live_threads(scheduler);
        if self.most_threads >= live + LARGE_BURST {
            self.most_threads = live;
            // It can take many ticks. If the OS refuses the pool a thread, the heap stays as it is.
            let _ = scheduler.offload(CallKind::User, Box::new(memory::trim_heap));
        }
    }

    /// Returns whether the pass has ended.
    fn continue_pass(&mut self, scheduler: &Scheduler, now: Instant) -> bool {
        let pass = self.pass.get_or_insert_with(|| {
            for carrier in scheduler.carriers() {
                carrier.idle_caches.flush();
            }
            scheduler.end_unused_promises();
            scheduler.stacks.age();
            Pass {
                next_chunk: Some(RegistryKey::default()),
                parked_before: CoarseInstant::advance(now).saturating_sub(period(scheduler)),
            }
        });
        let untrimmed = self.trimmed_before..pass.parked_before;
        let trim = |task: &TaskRef| {
            if untrimmed.contains(&task.latest_wait().1)
                && let Some(mut held) = task.hold()
            {
                held.continuation().discard_dead_pages();
            }
        };
        while now.elapsed() < STEP {
            if scheduler.stacks.release_stale() {
                continue;
            }
            let Some(chunk) = pass.next_chunk else {
                self.trimmed_before = self.trimmed_before.max(pass.parked_before);
                self.pass = None;
                scheduler.stacks.unmap_unused();
                return true;
            };
            pass.next_chunk = scheduler.registry.visit_chunk(chunk, trim);
        }
        false
    }
}

fn live_threads(scheduler: &Scheduler) -> u64 {
    scheduler.workers.shutdown.count().live()
}

fn period(scheduler: &Scheduler) -> Duration {
    let threads = u32::try_from(live_threads(scheduler)).unwrap_or(u32::MAX);
    SHORTEST_PERIOD.max(PERIOD_PER_THREAD * threads)
}
