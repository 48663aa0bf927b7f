//! Tells a busy carrier when to look up from its threads.
//!
//! Reading the clock costs as much as a switch. So the carrier reads it once in a
//! stride of mounts, and fits the stride to how long its threads have been running.

use std::time::{Duration, Instant};

/// How long a carrier runs threads between two looks at its poller and timers.
pub(super) const SLICE: Duration = Duration::from_micros(200);

const LONGEST_STRIDE: u64 = 32;

pub(super) struct Pace {
    stride: u64,
    /// The carrier's count of mounts at which the stride ends.
    next_reading: u64,
    last_reading: Instant,
    slice_began: Instant,
}

impl Pace {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self {
            stride: 1,
            next_reading: 1,
            last_reading: now,
            slice_began: now,
        }
    }

    /// Reads the clock if the stride has ended.
    #[inline]
    pub(super) fn tick(&mut self, mounts: u64) -> Option<Instant> {
        (mounts >= self.next_reading).then(|| self.read_clock(mounts))
    }

    pub(super) fn slice_is_over(&self, now: Instant) -> bool {
        now - self.slice_began >= SLICE
    }

    fn read_clock(&mut self, mounts: u64) -> Instant {
        let now = Instant::now();
        self.stride = match now - self.last_reading > SLICE {
            true => 1,
            false => LONGEST_STRIDE.min(self.stride * 2),
        };
        self.next_reading = mounts + self.stride;
        self.last_reading = now;
        now
    }

    /// Ends the stride by that count of mounts at the latest.
    pub(super) fn read_clock_by(&mut self, mounts: u64) {
        self.next_reading = self.next_reading.min(mounts);
    }

    pub(super) fn begin_slice(&mut self, now: Instant) {
        self.slice_began = now;
        self.last_reading = now;
    }
}
