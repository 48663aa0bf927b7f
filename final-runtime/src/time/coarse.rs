//! A clock that is cheap enough to read at every spawn, park and blocking call.
//!
//! It is one shared counter, which the watchdog and the carriers advance whenever they read
//! the real clock. While any thread runs, it lags by one tick of the watchdog at most. It is
//! a hint, and orders no other memory.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

/// The counter moves in steps of this many microseconds, so that it is rarely written.
const STEP: u64 = 250;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
static LATEST: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));

/// Microseconds since the clock was first read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CoarseInstant(pub(crate) u64);

impl CoarseInstant {
    #[inline]
    pub(crate) fn recent() -> Self {
        Self(LATEST.load(Relaxed))
    }

    /// Moves the clock up to `now`, and returns its reading.
    pub(crate) fn advance(now: Instant) -> Self {
        let micros = Self::exact(now).0 / STEP * STEP;
        // Reading first keeps the cache line shared between steps.
        let latest = LATEST.load(Relaxed);
        if latest < micros {
            LATEST.fetch_max(micros, Relaxed);
        }
        Self(micros.max(latest))
    }

    /// `now` on this clock's scale, without the rounding to a step.
    pub(crate) fn exact(now: Instant) -> Self {
        Self(now.saturating_duration_since(*EPOCH).as_micros() as u64)
    }

    #[inline]
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    pub(crate) fn saturating_sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.as_micros() as u64))
    }
}
