//! Finding a scheduler's live threads, without help from its carriers.
//!
//! A thread is in a queue or among a carrier's residents, except on its way from one place
//! to the next. The census counts it even then, and so shows when to search again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::scheduler::{Carrier, Scheduler};
use crate::thread::RecordRef;

/// The way is short, but its carrier may lose the processor, or block in a user's subscriber or
/// destructor.
const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_micros(100);

/// A thread, and its carrier if it has started.
pub(super) type Sighting = (RecordRef, Option<Arc<Carrier>>);

/// Sorted by id.
pub(super) fn live_threads(scheduler: &Scheduler) -> Vec<Sighting> {
    let (began, spawned) = (Instant::now(), scheduler.totals().0.spawned);
    let mut found = Vec::new();
    loop {
        // Of two sightings of a thread that started or moved meanwhile, the later is kept.
        found.splice(..0, search(scheduler));
        found.sort_by_cached_key(|(record, _)| record.birth.id.as_u64());
        found.dedup_by_key(|(record, _)| record.birth.id);

        let alive_throughout = spawned.saturating_sub(scheduler.totals().0.ended);
        if found.len() as u64 >= alive_throughout || began.elapsed() > PATIENCE {
            return found;
        }
        std::thread::sleep(PAUSE);
    }
}

fn search(scheduler: &Scheduler) -> Vec<Sighting> {
    let unstarted = scheduler.list_unstarted();
    let mut found = Vec::new();
    for carrier in scheduler.carriers() {
        carrier
            .for_each_resident(|record| found.push((record.clone(), Some(Arc::clone(&carrier)))));
    }
    found.extend(unstarted.into_iter().map(|record| (record, None)));
    found
}
