//! A clock that is cheap enough to read at every spawn and park.
//!
//! It is a counter of milliseconds that the watchdog and the carriers advance as
//! they go about their work, so it lags by a watchdog's tick at most.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
static LATEST: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp(pub(crate) u64);

impl Stamp {
    #[inline]
    pub(crate) fn recent() -> Self {
        Self(LATEST.load(Relaxed))
    }

    /// Moves the clock up to `now`.
    pub(crate) fn advance(now: Instant) -> Self {
        let millis = now.saturating_duration_since(*EPOCH).as_millis() as u64;
        // Reading first keeps the cache line shared between milliseconds.
        if LATEST.load(Relaxed) < millis {
            LATEST.fetch_max(millis, Relaxed);
        }
        Self(millis)
    }

    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}
