//! Keeps a stall from spreading through locks and channels.
//!
//! A lock wakes one waiter and leaves the rest asleep. If that one's carrier then
//! sticks, the rest would sleep beside a free lock, whichever carrier or runtime they
//! are on. So they are all woken to look for themselves; from then on the lines pass
//! stranded waiters over.

use std::sync::Arc;

use slab::Slab;

use crate::scheduler::{Carrier, Scheduler};
use crate::shim::Lock;
use crate::thread::{self, Record};

static SCHEDULERS: Lock<Slab<Arc<Scheduler>>> = Lock::new(Slab::new());

pub(super) struct Member(usize);

/// Includes a scheduler's threads among those that are woken, while the result lives.
pub(super) fn enrol(scheduler: &Arc<Scheduler>) -> Member {
    Member(SCHEDULERS.lock().insert(Arc::clone(scheduler)))
}

impl Drop for Member {
    fn drop(&mut self) {
        SCHEDULERS.lock().remove(self.0);
    }
}

pub(super) fn unblock_behind(stuck: &Carrier) {
    let is_in_line = |record: &Record| record.latest_wait().0.kind.takes_turns();
    let mut one_was_woken = false;
    stuck.for_each_resident(|record| {
        one_was_woken |= is_in_line(record) && !record.state.is_parked();
    });
    if !one_was_woken {
        return;
    }

    thread::wake_os_threads_in_line();
    let carriers: Vec<_> = SCHEDULERS
        .lock()
        .iter()
        .flat_map(|(_, s)| s.carriers())
        .collect();
    for carrier in carriers.iter().filter(|carrier| !carrier.is_stuck()) {
        carrier.for_each_resident(|record| {
            if is_in_line(record) {
                record.wake();
            }
        });
    }
}
