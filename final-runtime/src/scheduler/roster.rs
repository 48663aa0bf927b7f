//! Which carriers a scheduler has, and when they may stop.
//!
//! The carriers stop together, once the scheduler is closing and no thread is
//! left. A carrier that exited sooner would destroy its thread-locals under the
//! feet of its residents.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::census::{Census, Tally};
use super::entry::Entry;
use super::gauges::Totals;
use super::{Carrier, Role, Scheduler};

#[derive(Default)]
pub(super) struct Roster {
    carriers: Vec<Arc<Carrier>>,
    /// Spawns from outside the carriers, and the tallies of spares that have exited.
    others: Tally,
    /// The other counts of those spares.
    retired: Totals,
    stopped: bool,
}

impl Roster {
    fn census(&self) -> Census {
        let tallies = self.carriers.iter().map(|carrier| &carrier.activity.tally);
        Census::take(tallies.chain([&self.others]))
    }
}

impl Carrier {
    /// Called with the roster locked, so that it cannot cross with a retirement.
    fn set_accepting(&self, accepting: bool) {
        if self.accepting.swap(accepting, Relaxed) != accepting {
            self.knock();
        }
    }
}

impl Scheduler {
    pub(crate) fn carriers(&self) -> Vec<Arc<Carrier>> {
        self.roster.lock().carriers.clone()
    }

    pub(super) fn enrol(&self, carrier: Arc<Carrier>) {
        self.roster.lock().carriers.push(carrier);
        self.roster_version.fetch_add(1, Relaxed);
    }

    /// Takes a spare off the roster if it has no residents and is not wanted.
    pub(super) fn try_retire(&self, spare: &Carrier) -> bool {
        if spare.is_accepting() || spare.load() > 0 {
            return false;
        }
        let mut roster = self.roster.lock();
        if spare.is_accepting() {
            return false;
        }
        let tally = Census::take(std::iter::once(&spare.activity.tally));
        roster.others.count_spawns(tally.spawned);
        roster.others.count_endings(tally.ended);
        roster.retired.add(&spare.activity.gauges);
        roster.carriers.retain(|carrier| **carrier != *spare);
        self.roster_version.fetch_add(1, Relaxed);
        true
    }

    /// Makes a draining spare that is not stuck take new threads again, if there is one.
    pub(crate) fn recall_spare(&self) -> bool {
        let roster = self.roster.lock();
        let mut carriers = roster.carriers.iter();
        let spare = carriers.find(|carrier| !carrier.is_accepting() && !carrier.is_stuck());
        spare.inspect(|spare| spare.set_accepting(true)).is_some()
    }

    /// Makes the spares take no more threads.
    pub(crate) fn dismiss_spares(&self) {
        let roster = self.roster.lock();
        let spares = roster
            .carriers
            .iter()
            .filter(|carrier| carrier.role == Role::Spare);
        spares.for_each(|spare| spare.set_accepting(false));
    }

    /// The counts of every carrier that there has been.
    pub(crate) fn totals(&self) -> (Census, Totals) {
        let roster = self.roster.lock();
        let mut totals = roster.retired;
        roster
            .carriers
            .iter()
            .for_each(|carrier| totals.add(&carrier.activity.gauges));
        (roster.census(), totals)
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.roster.lock().stopped
    }

    pub(super) fn submit_from_outside(&self, entry: Entry) -> io::Result<()> {
        let roster = self.roster.lock();
        if roster.stopped {
            drop(roster);
            self.discharge();
            return Err(io::Error::other("the runtime has shut down"));
        }
        roster.others.count_spawns(1);
        drop(roster);
        self.injector.push(entry);
        Ok(())
    }

    /// Lets the carriers stop when the last thread ends. Returns whether it has.
    pub(crate) fn close(&self) -> bool {
        self.closing.store(true, Relaxed);
        self.carriers().iter().for_each(|carrier| carrier.knock());
        self.try_stop()
    }

    /// Each carrier calls this before it sleeps, so the last to run out of work
    /// finds that no thread is left.
    pub(super) fn try_stop(&self) -> bool {
        if !self.closing.load(Relaxed) {
            return false;
        }
        let mut roster = self.roster.lock();
        if !roster.stopped && roster.census().live() == 0 {
            roster.stopped = true;
            self.wake_watchdog();
            roster.carriers.iter().for_each(|carrier| carrier.knock());
        }
        roster.stopped
    }
}
