//! The threads that wait for any carrier at all, as the watchdog and diagnostics see them.

use std::sync::atomic::Ordering::Relaxed;

use crossbeam_deque::Steal;

use super::Scheduler;
use super::entry::Entry;
use super::search::settle;
use crate::thread::RecordRef;

impl Scheduler {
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
}
