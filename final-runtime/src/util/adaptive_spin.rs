//! [`AdaptiveSpin`].

use std::time::{Duration, Instant};

/// Going to sleep and being woken take several microseconds each. An idle OS thread looks
/// for work for this long before it sleeps.
const SPIN: Duration = Duration::from_micros(50);

/// Decides whether an idle OS thread spins before it sleeps.
///
/// Spinning wastes the processor when work comes from sockets and timers, or when the
/// spinner is using the core that its waker needs. So it goes by the recent outcomes.
#[derive(Clone, Copy, Default)]
pub(crate) struct AdaptiveSpin {
    last_sleep_was_short: bool,
    failures: u32,
    skips_left: u32,
}

impl AdaptiveSpin {
    /// If spinning has been finding work, calls `find` until it succeeds or the time is up.
    pub(crate) fn spin<T>(&mut self, mut find: impl FnMut() -> Option<T>) -> Option<T> {
        let skip = self.skips_left > 0;
        self.skips_left = self.skips_left.saturating_sub(1);
        if skip || !self.last_sleep_was_short {
            return None;
        }
        let began = Instant::now();
        let mut found = find();
        while found.is_none() && began.elapsed() < SPIN {
            std::hint::spin_loop();
            found = find();
        }
        self.failures = if found.is_some() {
            0
        } else {
            8.min(self.failures + 1)
        };
        self.skips_left = (1 << self.failures) - 1;
        found
    }

    /// Calls `sleep`, which returns whether another thread ended the sleep. Spinning would
    /// not have seen a socket or a timer.
    pub(crate) fn sleep(&mut self, sleep: impl FnOnce() -> bool) {
        let began = Instant::now();
        self.last_sleep_was_short = sleep() && began.elapsed() < 2 * SPIN;
    }
}
