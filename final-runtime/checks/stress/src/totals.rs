//! What the whole run has done, for its reports.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) struct Count(AtomicU64);

impl Count {
    const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub(crate) fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

pub(crate) struct Totals {
    pub(crate) scenes: Count,
    /// By [`Kind`](crate::actor::Kind).
    pub(crate) actors: [Count; 3],
    pub(crate) messages: Count,
    pub(crate) bytes: Count,
    pub(crate) destructors: Count,
    /// Times that a thread found itself on another carrier, with its thread-locals.
    pub(crate) moves: Count,
    pub(crate) stalls: Count,
    /// Carriers that the rounds' runtimes had started in place of stalled ones.
    pub(crate) spares: Count,
    /// Refusals and signals.
    pub(crate) faults: Count,
}

pub(crate) static TOTALS: Totals = Totals {
    scenes: Count::new(),
    actors: [const { Count::new() }; 3],
    messages: Count::new(),
    bytes: Count::new(),
    destructors: Count::new(),
    moves: Count::new(),
    stalls: Count::new(),
    spares: Count::new(),
    faults: Count::new(),
};

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [ordinary, compact, os] = self.actors.each_ref().map(Count::get);
        write!(
            f,
            "{} scenes, on {ordinary} ordinary, {compact} compact and {os} OS threads; \
             {} messages, {} bytes, {} destructors, {} moves, {} stalls, {} spare carriers, \
             {} faults felt",
            self.scenes.get(),
            self.messages.get(),
            self.bytes.get(),
            self.destructors.get(),
            self.moves.get(),
            self.stalls.get(),
            self.spares.get(),
            self.faults.get(),
        )
    }
}
