//! The scheduler's use of its [`roster`](super::roster).

use std::sync::Arc;

use super::census::{Census, Tally};
use super::gauges::Totals;
use super::residents::Residents;
use super::roster::Member;
use super::{Carrier, Role, Scheduler};
use crate::thread::RecordRef;

impl Member for Carrier {
    type Resident = RecordRef;
    type Totals = Totals;

    fn tally(&self) -> &Tally {
        &self.activity.tally
    }

    fn lodgings(&self) -> &Residents<RecordRef> {
        &self.activity.residents
    }

    fn add_to(&self, totals: &mut Totals) {
        totals.add(&self.activity.gauges);
    }

    fn knock(&self) {
        Self::knock(self);
    }
}

impl Scheduler {
    pub(crate) fn carriers(&self) -> Vec<Arc<Carrier>> {
        self.roster.carriers()
    }

    /// Makes a draining spare that is not stuck take new threads again, if there is one.
    pub(crate) fn recall_spare(&self) -> bool {
        self.roster.recall(|carrier| !carrier.is_stuck())
    }

    /// Makes the spares take no more threads.
    pub(crate) fn dismiss_spares(&self) {
        self.roster.dismiss(|carrier| carrier.role == Role::Spare);
    }

    /// The counts of every carrier that there has been.
    pub(crate) fn totals(&self) -> (Census, Totals) {
        self.roster.totals()
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.roster.has_stopped()
    }

    /// Lets the carriers stop when the last thread ends. Returns whether it has.
    pub(crate) fn close(&self) -> bool {
        self.roster.close()
    }
}
