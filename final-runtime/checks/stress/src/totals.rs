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
    pub(crate) actors: [Count; 4],
    pub(crate) messages: Count,
    pub(crate) bytes: Count,
    pub(crate) destructors: Count,
    /// Refusals and signals.
    pub(crate) faults: Count,
}

pub(crate) static TOTALS: Totals = Totals {
    scenes: Count::new(),
    actors: [const { Count::new() }; 4],
    messages: Count::new(),
    bytes: Count::new(),
    destructors: Count::new(),
    faults: Count::new(),
};

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [resident, migrating, compact, os] = self.actors.each_ref().map(Count::get);
        write!(
            f,
            "{} scenes, on {resident} resident, {migrating} migrating, {compact} compact and \
             {os} OS threads; {} messages, {} bytes, {} destructors, {} faults felt",
            self.scenes.get(),
            self.messages.get(),
            self.bytes.get(),
            self.destructors.get(),
            self.faults.get(),
        )
    }
}
