//! Waking a carrier only when none is searching.

use super::given::Bed;
use super::sync::atomic::{AtomicUsize, Ordering::SeqCst, fence};

/// The carriers that have nothing to run.
pub struct Idle {
    /// One for each carrier.
    pub beds: Vec<Bed>,
    searching: AtomicUsize,
}

impl Idle {
    /// Makes the beds, all empty.
    pub fn new(carriers: usize) -> Self {
        Self {
            beds: (0..carriers).map(|_| Bed::default()).collect(),
            searching: AtomicUsize::new(0),
        }
    }

    /// Sees to it that work which has just been queued will be found.
    pub fn notify(&self) {
        // HOLE: wake one sleeper, unless a carrier is searching
        // We wrote to a queue and now read the count. A searcher does the reverse.
        fence(SeqCst);
        if self.searching.load(SeqCst) == 0 {
            self.beds.iter().any(Bed::wake);
        }
        // END
    }

    /// Returns the first thing that `search` finds, and sleeps while there is nothing.
    pub fn find<T>(
        &self,
        carrier: usize,
        mut search: impl FnMut() -> Option<T>,
        has_work: impl Fn() -> bool,
    ) -> T {
        // HOLE: search, settle any debts, and return or sleep
        loop {
            self.searching.fetch_add(1, SeqCst);
            let found = search();
            self.searching.fetch_sub(1, SeqCst);
            // Whoever counted on us has queued its work, so both looks below see it.
            fence(SeqCst);
            if let Some(work) = found {
                if has_work() {
                    self.notify();
                }
                return work;
            }
            self.beds[carrier].sleep_unless(&has_work);
        }
        // END
    }
}
