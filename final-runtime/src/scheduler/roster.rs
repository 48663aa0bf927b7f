//! Which carriers a scheduler has, and when they may stop.
//!
//! The carriers stop together, once the scheduler is closing and no thread is
//! left. A carrier that exited sooner would destroy its thread-locals under the
//! feet of its residents.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::census::{Census, Tally};
use super::{Carrier, Scheduler};
use crate::thread::Unstarted;

#[derive(Default)]
pub(super) struct Roster {
    carriers: Vec<Arc<Carrier>>,
    /// Spawns from outside the carriers.
    others: Tally,
    stopped: bool,
}

impl Roster {
    fn census(&self) -> Census {
        let tallies = self.carriers.iter().map(|carrier| &carrier.activity.tally);
        Census::take(tallies.chain([&self.others]))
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

    pub(super) fn submit_from_outside(&self, entry: Unstarted) -> io::Result<()> {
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
            roster.carriers.iter().for_each(|carrier| carrier.knock());
        }
        roster.stopped
    }
}
