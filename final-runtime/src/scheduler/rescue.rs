//! What the watchdog and the dump do to a scheduler from outside.

use std::sync::atomic::Ordering::Relaxed;

use crossbeam_deque::Steal;

use super::entry::Entry;
use super::search::settle;
use super::{Carrier, Scheduler};
use crate::thread::{RecordRef, ThreadId};
use crate::time::Instant;

impl Carrier {
    /// While it is stuck, placement avoids it, and locks pass its residents over.
    pub(crate) fn set_stuck_in(&self, culprit: Option<ThreadId>) {
        self.stuck_in
            .store(culprit.map_or(0, |id| id.as_u64()), Relaxed);
    }
}

impl Scheduler {
    /// Does what a stuck carrier cannot: hands what can move to the others, and turns
    /// its timers and events into wake-ups.
    pub(crate) fn cover_for(&self, stuck: &Carrier) {
        let forwarded = || settle(|| stuck.forwarded.steal());
        // Once it has recovered, it could add entries as fast as they are taken.
        for _ in 0..stuck.forwarded.len() + stuck.stealer.len() {
            if let Some(entry) = forwarded().or_else(|| settle(|| stuck.stealer.steal())) {
                self.injector.push(entry);
                self.announce_work();
            }
        }
        stuck.fire_timers(Instant::now());
        // If the poller is taken, the carrier has recovered and is using it.
        if let Some(mut poller) = stuck.activity.poller.try_lock() {
            poller.poll_now();
            // That may have swallowed a ring that was meant for the carrier.
            stuck.registry.ring_doorbell();
        }
    }

    /// How many threads are new, or migrating and ready.
    pub(crate) fn waiting_for_any_carrier(&self) -> usize {
        let started: usize = self
            .carriers()
            .iter()
            .map(|carrier| carrier.residents())
            .sum();
        let (census, totals) = self.totals();
        let queued = totals.migrants_queued + self.migrants_injected.load(Relaxed);
        (census.live() as usize).saturating_sub(started)
            + queued.saturating_sub(totals.migrants_taken) as usize
    }

    /// The threads that have yet to start. A deque cannot be read in place, so this
    /// moves their entries to the injector.
    pub(crate) fn list_unstarted(&self) -> Vec<RecordRef> {
        let mut entries = Vec::new();
        let mut drain = |len: usize, steal: &dyn Fn() -> Steal<Entry>| {
            entries.extend((0..len).map_while(|_| settle(steal)));
        };
        drain(self.injector.len(), &|| self.injector.steal());
        for carrier in self.carriers() {
            drain(carrier.stealer.len(), &|| carrier.stealer.steal());
            drain(carrier.forwarded.len(), &|| carrier.forwarded.steal());
        }
        let mut records = Vec::new();
        for entry in entries.into_iter().filter(|entry| !entry.is_stale()) {
            self.injector.push(match entry {
                Entry::New { record, .. } => {
                    records.push(record.clone());
                    Entry::new(record)
                }
                migrant => migrant,
            });
        }
        self.announce_work();
        records
    }

    /// Makes the calling OS thread the one that [`Self::doze`] is for.
    pub(crate) fn appoint_watchdog(&self) {
        self.watchdog.get_or_init(std::thread::current);
    }

    /// Blocks the watchdog while every carrier is asleep.
    pub(crate) fn doze(&self) {
        // Only the watchdog adds carriers, so none is missing from this list.
        let carriers = self.carriers();
        let rests = carriers.iter().map(|carrier| &carrier.activity.rest);
        self.vigil.doze(rests, std::thread::park);
    }

    pub(super) fn wake_watchdog(&self) {
        self.watchdog.get().inspect(|watchdog| watchdog.unpark());
    }
}
