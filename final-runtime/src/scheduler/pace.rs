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

    /// Counts one mount, and says whether the slice is over.
    #[inline]
    pub(super) fn slice_is_over(&mut self) -> bool {
        self.until_reading -= 1;
        self.until_reading == 0 && self.read_clock(Instant::now())
    }

    fn read_clock(&mut self, now: Instant) -> bool {
        self.stride = match now - self.last_reading > SLICE {
            true => 1,
            false => LONGEST_STRIDE.min(self.stride * 2),
        };
        self.until_reading = self.stride;
        self.last_reading = now;
        now - self.slice_began >= SLICE
    }

    /// A thread is known to have run for long.
    pub(super) fn read_clock_next(&mut self) {
        self.until_reading = 1;
    }

    pub(super) fn begin_slice(&mut self, now: Instant) {
        self.slice_began = now;
        self.last_reading = now;
    }
}
