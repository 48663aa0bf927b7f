//! The vigil protocol: the watchdog sleeps only while every carrier does.
//!
//! **Orderings.** A carrier clears its `resting` and then reads `dormant`. The
//! watchdog sets `dormant` and then reads every `resting`. With a `SeqCst` fence
//! between the two on both sides, either the watchdog stays up or it is woken.
//!
//! Loom models: `vigil`.

use crate::shim::Ordering::{Relaxed, SeqCst};
use crate::shim::{AtomicBool, fence};

#[derive(Default)]
pub(crate) struct Vigil {
    dormant: AtomicBool,
}

/// One carrier's part.
#[derive(Default)]
pub(crate) struct Rest {
    resting: AtomicBool,
}

impl Vigil {
    /// A carrier calls `sleep`. Returns whether it must now wake the watchdog.
    #[must_use]
    pub(crate) fn rest(&self, carrier: &Rest, sleep: impl FnOnce()) -> bool {
        carrier.resting.store(true, Relaxed);
        sleep();
        carrier.resting.store(false, Relaxed);
        fence(SeqCst);
        self.dormant.load(Relaxed)
    }

    /// The watchdog calls `sleep`, if all the carriers are resting.
    pub(crate) fn doze<'a>(
        &self,
        mut carriers: impl Iterator<Item = &'a Rest>,
        sleep: impl FnOnce(),
    ) {
        self.dormant.store(true, Relaxed);
        fence(SeqCst);
        if carriers.all(|carrier| carrier.resting.load(Relaxed)) {
            sleep();
        }
        self.dormant.store(false, Relaxed);
    }
}
