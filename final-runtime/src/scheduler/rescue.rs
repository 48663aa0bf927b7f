//! What the watchdog does to a scheduler from outside.

use std::sync::atomic::Ordering::Relaxed;

use super::search::settle;
use super::{Carrier, Scheduler};
use crate::thread::ThreadId;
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
