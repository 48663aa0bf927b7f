//! Keeps one carrier available for new threads, and no spare for longer than that takes.

use std::sync::Arc;

use super::Suspect;
use crate::runtime::Core;
use crate::scheduler::{Carrier, Role};

pub(super) fn manage(core: &Arc<Core>, carriers: &[Arc<Carrier>], suspects: &[Suspect]) {
    let (scheduler, settings) = (&core.scheduler, &core.settings);
    if carriers.iter().any(|carrier| carrier.is_healthy_regular()) {
        if carriers.len() > settings.parallelism {
            scheduler.dismiss_spares();
        }
        return;
    }
    let hopeless = suspects.iter().filter(|suspect| {
        suspect.carrier.is_accepting() && suspect.calls_for_a_spare(settings.pinned_threshold)
    });
    let accepting = carriers.iter().filter(|carrier| carrier.is_accepting());
    if hopeless.count() < accepting.count() || scheduler.waiting_for_any_carrier() == 0 {
        return;
    }
    let is_free = |index: &usize| carriers.iter().all(|carrier| carrier.index != *index);
    if !scheduler.recall_spare()
        && let Some(index) = (0..settings.max_carriers).find(is_free)
    {
        // If the OS refuses, the next tick tries again.
        let _ = core.start_carrier(index, Role::Spare);
    }
}
