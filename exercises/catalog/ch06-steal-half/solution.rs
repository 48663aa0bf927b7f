//! A thief that makes fewer journeys.

// FAULT
use std::cmp::Reverse;

// END
use crossbeam_deque::Steal;

use super::given::Victim;

/// Takes half of the longest of `queues`, of which `queues[thief]` is the thief's own.
pub fn steal_half<T>(thief: usize, queues: &[impl Victim<T>]) -> Vec<T> {
    // HOLE: choose a victim, and rob it
    let others = (1..queues.len()).map(|step| &queues[(thief + step) % queues.len()]);
    // Each length is read once: a sort needs keys that hold still.
    let mut victims: Vec<_> = others.map(|queue| (queue.queued(), queue)).collect();
    victims.sort_by_key(|(length, _)| Reverse(*length));

    let mut loot = Vec::new();
    for (length, victim) in victims {
        while loot.len() < length.div_ceil(2) {
            match victim.steal() {
                Steal::Success(thread) => loot.push(thread),
                Steal::Retry => {}
                Steal::Empty => break,
            }
        }
        if !loot.is_empty() {
            break;
        }
    }
    loot
    // END
}
