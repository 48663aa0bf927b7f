//! How a carrier finds a new thread to start, and how it sleeps when there is none.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_deque::Steal;

use super::entry::Entry;
use super::local::Local;
use super::placement::{Placement, has_room_for_a_partner};
use super::thrift::{DOZE, Loot, STEAL_INTERVAL, SpinHistory};
use super::turn::Origin;
use super::{Carrier, Happening};
use crate::thread::{Kind, RecordRef, Runnable};

pub(super) struct Search<'a> {
    local: &'a Local,
    peers: Vec<Arc<Carrier>>,
    roster_version: usize,
    next_victim: usize,
    /// Whether to try another queue before this carrier's own, once.
    look_abroad: bool,
    pub(super) placement: Placement,
    spin: SpinHistory,
    loot: Loot,
}

/// Retries a steal that lost a race.
pub(super) fn settle<T>(mut steal: impl FnMut() -> Steal<T>) -> Option<T> {
    loop {
        match steal() {
            Steal::Retry => std::hint::spin_loop(),
            outcome => return outcome.success(),
        }
    }
}

impl<'a> Search<'a> {
    pub(super) fn new(local: &'a Local) -> Self {
        Self {
            local,
            peers: Vec::new(),
            roster_version: 0,
            next_victim: local.carrier.index,
            look_abroad: false,
            placement: Placement::new(),
            spin: SpinHistory::default(),
            loot: Loot::default(),
        }
    }

    /// Even a carrier that is never idle takes some work from the others, so that a
    /// thread does not wait behind a parent that spins.
    pub(super) fn begin_slice(&mut self) {
        self.look_abroad = true;
        self.refresh_peers();
    }

    fn refresh_peers(&mut self) {
        if let Some(carriers) = self.local.scheduler.roster.news(&mut self.roster_version) {
            self.peers = carriers;
            self.peers.retain(|peer| *peer != self.local.carrier);
        }
    }

    /// Claims a parked thread's only child, if that should start beside it.
    pub(super) fn claim_partner(&self, child: RecordRef) -> Option<Runnable> {
        let child = has_room_for_a_partner(&self.local.carrier, &self.peers)
            .then(|| Runnable::claim(child))??;
        self.local.note_claimed_entry();
        Some(child)
    }

    /// The next thread to start here, or to take in.
    #[inline]
    pub(super) fn next_new(&mut self) -> Option<(Runnable, Origin)> {
        loop {
            let (record, forwarded) = match self.next_entry()? {
                Entry::New { record, forwarded } => (record, forwarded),
                Entry::Migrant(mut thread) => {
                    self.local.take_in(&mut thread, &self.peers);
                    return Some((thread, Origin::Resident));
                }
            };
            self.loot.note_entry(record.birth.time);
            if !forwarded
                && record.birth.kind != Kind::Migrating
                && !record.state.is_claimed()
                && let Some(peer) =
                    self.placement
                        .choose(&record.birth, &self.local.carrier, &self.peers)
            {
                let forwarded = true;
                peer.forwarded.push(Entry::New { record, forwarded });
                peer.knock();
            } else if let Some(thread) = Runnable::claim(record) {
                return Some((thread, Origin::Queue { forwarded }));
            }
        }
    }

    #[inline]
    fn next_entry(&mut self) -> Option<Entry> {
        let Local {
            carrier,
            deque,
            scheduler,
            ..
        } = self.local;
        if !carrier.is_accepting() {
            return None;
        }
        if std::mem::take(&mut self.look_abroad) {
            self.steal();
        }
        if !carrier.forwarded.is_empty()
            && let Some(entry) = settle(|| carrier.forwarded.steal())
        {
            return Some(entry);
        }
        if deque.is_empty() && !scheduler.injector.is_empty() {
            self.steal_from(None);
        }
        deque.pop()
    }

    /// Moves a batch into this carrier's deque from the injector, or from a longer one.
    fn steal(&mut self) -> bool {
        let victims = self.peers.len() + 1;
        let stole = (0..victims).any(|_| {
            self.next_victim = (self.next_victim + 1) % victims;
            self.steal_from(self.peers.get(self.next_victim))
        });
        if stole && self.next_victim < self.peers.len() {
            self.loot.note_steal(self.local.carrier.residents());
        }
        stole
    }

    /// `None` is the injector.
    fn steal_from(&self, victim: Option<&Arc<Carrier>>) -> bool {
        let Local {
            deque, scheduler, ..
        } = self.local;
        let stolen = match victim {
            Some(victim) if victim.stealer.len() <= deque.len() => None,
            Some(victim) => settle(|| victim.stealer.steal_batch(deque)),
            None => settle(|| scheduler.injector.steal_batch(deque)),
        };
        if stolen.is_none() {
            return false;
        }
        // On its way, the batch was in neither queue, and a searcher may have gone
        // to sleep.
        scheduler.announce_work();
        if let Some(victim) = victim {
            let carrier = &self.local.carrier;
            carrier.activity.gauges.steals.add(1);
            scheduler.recorder.note(carrier, None, || Happening::Steal {
                victim: victim.index,
            });
        }
        true
    }

    /// Forwarded threads that turn out to be short work are no residents to be. So
    /// that other carriers can share that work, it moves to the deque.
    pub(super) fn release_forwarded(&self) {
        let forwarded = &self.local.carrier.forwarded;
        while settle(|| forwarded.steal_batch(&self.local.deque)).is_some() {
            self.local.scheduler.announce_work();
        }
    }

    fn work_can_be_stolen(&mut self) -> bool {
        self.refresh_peers();
        !self.local.scheduler.injector.is_empty()
            || !self.local.deque.is_empty()
            || self.peers.iter().any(|peer| !peer.stealer.is_empty())
    }

    /// Returns when there may be something to run. `sleep` blocks in the poller, for no
    /// longer than it is told.
    pub(super) fn wait_for_work(&mut self, sleep: impl FnOnce(Option<Duration>)) {
        let Local {
            carrier, scheduler, ..
        } = self.local;
        let sleep = |longest| carrier.inbox.sleep_unless_mail(|| sleep(longest));
        if !carrier.is_accepting() {
            return sleep(None);
        }
        let began = Instant::now();
        scheduler.idle.start_searching();
        if self.loot.has_been_poor(began, carrier.residents()) {
            // It still counts as searching, so that no spawn wakes it, or another.
            sleep(Some(DOZE));
            self.steal();
        } else if !self.steal() && !self.spin(began) {
            (scheduler.idle).sleep_unless(carrier, || self.work_can_be_stolen(), || sleep(None));
            let was_called = self.steal() || carrier.inbox.has_mail();
            self.spin.note_sleep(began, was_called);
        }
        if let Some(sleeper) = scheduler.idle.stop_searching(|| self.work_can_be_stolen()) {
            sleeper.registry.ring_doorbell();
        }
    }

    /// Returns whether it found anything.
    fn spin(&mut self, began: Instant) -> bool {
        let (mut history, mut next_steal) = (self.spin, STEAL_INTERVAL);
        let found = history.spin(began, |elapsed| {
            let may_steal = elapsed >= next_steal;
            if may_steal {
                next_steal += STEAL_INTERVAL;
            }
            self.local.carrier.inbox.has_mail() || (may_steal && self.steal())
        });
        self.spin = history;
        found
    }
}
