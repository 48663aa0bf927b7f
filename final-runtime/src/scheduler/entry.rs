//! What the queues that can be stolen from hold.

use crate::thread::{RecordRef, Runnable};

pub(super) enum Entry {
    /// A thread that has not started, unless a joiner has claimed it since.
    New {
        record: RecordRef,
        /// Whether a carrier has passed it on to another, which happens only once.
        forwarded: bool,
    },
    /// A migrating thread that is ready to go on.
    Migrant(Runnable),
}

impl Entry {
    #[inline]
    pub(super) fn new(record: RecordRef) -> Self {
        let forwarded = false;
        Self::New { record, forwarded }
    }

    #[inline]
    pub(super) fn is_stale(&self) -> bool {
        matches!(self, Self::New { record, .. } if record.state.is_claimed())
    }
}
