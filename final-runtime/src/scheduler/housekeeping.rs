//! Gives memory back after a burst, a little at a time.
//!
//! A pass releases the stacks that were not needed for a whole period, and the dead
//! pages of threads that have been parked for one. Passes stop when there is nothing
//! left to give back, so an idle runtime does not wake.

use std::time::{Duration, Instant};

use super::local::Local;
use super::pace::SLICE;
use crate::continuation::Freezer;
use crate::stack::StackCache;
use crate::stamp::Stamp;

const SHORTEST_PERIOD: Duration = Duration::from_secs(1);

/// A pass visits every resident. This keeps that to a small share of the time.
const PERIOD_PER_RESIDENT: Duration = Duration::from_micros(10);

#[derive(Default)]
pub(super) struct Housekeeping {
    due: Option<Instant>,
    /// When a thread last ran here.
    last_activity: Stamp,
    /// Threads that parked before this have been trimmed.
    trimmed_before: Stamp,
    pass: Option<Pass>,
}

struct Pass {
    next_slot: usize,
    parked_before: Stamp,
    stacks_were_warm: bool,
}

impl Housekeeping {
    pub(super) fn due(&self) -> Option<Instant> {
        self.due
    }

    pub(super) fn note_activity(&mut self, local: &Local, now: Instant) {
        self.last_activity = Stamp::advance(now);
        self.due.get_or_insert_with(|| now + period(local));
    }

    /// Does half a slice of work, if any is due.
    pub(super) fn tidy(
        &mut self,
        local: &Local,
        stacks: &mut StackCache,
        freezer: &mut Freezer,
        now: Instant,
    ) {
        if self.due.is_none_or(|due| now < due) {
            return;
        }
        let pool = &local.scheduler.stacks;
        let pass = self.pass.get_or_insert_with(|| {
            stacks.flush();
            let period = period(local).as_millis() as u64;
            Pass {
                next_slot: 0,
                parked_before: Stamp(Stamp::advance(now).0.saturating_sub(period)),
                stacks_were_warm: pool.age(SHORTEST_PERIOD),
            }
        });
        while pool.release_stale() || pass.trim_next(local, self.trimmed_before) {
            if now.elapsed() > SLICE / 2 {
                return;
            }
        }

        self.trimmed_before = self.trimmed_before.max(pass.parked_before);
        let more_to_come = pass.stacks_were_warm || self.trimmed_before <= self.last_activity;
        self.due = more_to_come.then(|| Instant::now() + period(local));
        self.pass = None;
        if self.due.is_none() {
            shrink_queues(local);
            freezer.shrink();
        }
    }
}

impl Pass {
    /// Visits one slot. Returns `false` if there are no more.
    fn trim_next(&mut self, local: &Local, trimmed_before: Stamp) -> bool {
        let residents = local.carrier.activity.residents.lock();
        if self.next_slot >= residents.capacity() {
            return false;
        }
        let window = trimmed_before..self.parked_before;
        let resident = residents.get(self.next_slot);
        let idle = resident.filter(|record| window.contains(&record.latest_wait().1));
        let idle = idle.cloned();
        drop(residents);

        if let Some(mut held) = idle.and_then(|record| record.hold()) {
            held.continuation().discard_dead_pages();
        }
        self.next_slot += 1;
        true
    }
}

fn period(local: &Local) -> Duration {
    let residents = u32::try_from(local.carrier.load()).unwrap_or(u32::MAX);
    SHORTEST_PERIOD.max(PERIOD_PER_RESIDENT * residents)
}

fn shrink_queues(local: &Local) {
    local.ready.borrow_mut().shrink_to(64);
    crate::thread::recycling::reset(true);
    local.carrier.inbox.shrink();
    local.carrier.activity.timers.lock().shrink();
    local.carrier.activity.residents.lock().shrink_to_fit();
}
