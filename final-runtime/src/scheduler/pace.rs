//! Tells a busy carrier when to look up from its threads.
//!
//! Reading the clock costs as much as a switch. So the carrier reads it once in a
//! stride of mounts, and fits the stride to how long its threads have been running.

use std::time::{Duration, Instant};

/// How long a carrier runs threads between two looks at its poller and timers.
pub(super) const SLICE: Duration = Duration::from_micros(200);

const LONGEST_STRIDE: u32 = 32;

pub(super) struct Pace {
    stride: u32,
    until_reading: u32,
    last_reading: Instant,
    slice_began: Instant,
}

impl Pace {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self {
            stride: 1,
            until_reading: 1,
            last_reading: now,
            slice_began: now,
        }
    }

    /// Counts one turn, and reads the clock if that ends the stride.
    #[inline]
    pub(super) fn tick(&mut self) -> Option<Instant> {
        self.until_reading -= 1;
        (self.until_reading == 0).then(|| self.read_clock())
    }

    pub(super) fn slice_is_over(&self, now: Instant) -> bool {
        now - self.slice_began >= SLICE
    }

    fn read_clock(&mut self) -> Instant {
        let now = Instant::now();
        self.stride = match now - self.last_reading > SLICE {
            true => 1,
            false => LONGEST_STRIDE.min(self.stride * 2),
        };
        self.until_reading = self.stride;
        self.last_reading = now;
        now
    }

    /// Ends the stride within that many turns, or the next.
    pub(super) fn read_clock_within(&mut self, turns: u32) {
        self.until_reading = self.until_reading.min(turns.max(1));
    }

    pub(super) fn begin_slice(&mut self, now: Instant) {
        self.slice_began = now;
        self.last_reading = now;
    }
}
