//! What is particular to migrating threads.
//!
//! A migrating thread is queued where any carrier can steal it. It counts among the
//! residents of the carrier that it last ran on, which also keeps its timer and watches
//! its sockets. If that carrier sticks, the watchdog serves those.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::entry::Entry;
use super::local::{Local, with_local};
use super::{Carrier, Scheduler};
use crate::thread::Runnable;

/// Queues a woken migrating thread: on the waker's carrier, where the data that it was
/// woken for is, or else for whichever carrier comes first.
#[inline(never)]
pub(super) fn schedule(thread: Runnable) {
    let id = thread.record().birth.scheduler;
    let mut thread = Some(thread);
    with_local(|local| {
        if local.scheduler.id == id {
            local.push_migrant(thread.take().expect("set above"));
        }
    });
    if let Some(thread) = thread {
        let scheduler = scheduler_of(thread.record().home().expect("it has run"));
        scheduler.migrants_injected.fetch_add(1, Relaxed);
        scheduler.injector.push(Entry::Migrant(thread));
        scheduler.announce_work();
    }
}

fn scheduler_of(carrier: &Carrier) -> Arc<Scheduler> {
    carrier
        .scheduler
        .upgrade()
        .expect("a scheduler outlives its threads")
}

impl Carrier {
    /// Ends the pinned wait of a migrating thread, which may be on any carrier by now.
    pub(crate) fn unpark_every_os_thread(&self) {
        // The thread may have ended already, and its scheduler with it.
        let carriers = self
            .scheduler
            .upgrade()
            .map(|scheduler| scheduler.carriers());
        carriers
            .into_iter()
            .flatten()
            .for_each(|carrier| carrier.unpark_os_thread());
    }
}

impl Local {
    pub(super) fn push_migrant(&self, thread: Runnable) {
        self.carrier.activity.gauges.migrants_queued.add(1);
        self.deque.push(Entry::Migrant(thread));
        self.scheduler.announce_work();
    }

    /// Makes a migrating thread that was taken from a queue a resident here.
    pub(super) fn take_in(&self, thread: &mut Runnable, peers: &[Arc<Carrier>]) {
        self.carrier.activity.gauges.migrants_taken.add(1);
        let carried = thread.carried();
        let (index, slot) = (usize::from(carried.last_carrier), carried.slot);
        if index == self.carrier.index {
            return;
        }
        // A spare's number can be reused, so one that is not still hosting is another's.
        let is_it = |peer: &&Arc<Carrier>| peer.index == index && peer.residents() > 0;
        let last = peers.iter().find(is_it).cloned().unwrap_or_else(|| {
            let carriers = self.scheduler.carriers();
            Arc::clone(
                carriers
                    .iter()
                    .find(|carrier| carrier.index == index)
                    .expect("it has a resident"),
            )
        });
        if std::mem::take(&mut carried.has_timer) {
            last.activity.timers.lock().cancel(slot);
        }
        self.carrier.lodge(thread);
        if last.activity.residents.take_away(slot) {
            last.knock();
        }
    }
}
