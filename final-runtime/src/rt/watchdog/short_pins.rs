//! Adds up the waits that hold a carrier for less than the threshold.
//!
//! Short turns of computing are what a carrier is for, so they are not counted.

use std::collections::HashMap;
use std::panic::Location;
use std::time::{Duration, Instant};

use super::Cause;

/// A sum is an event if it reaches this many thresholds before its period is over.
const THRESHOLDS_IN_AN_EVENT: u32 = 5;
const THRESHOLDS_IN_A_PERIOD: u32 = 50;

/// Where the threads were spawned, and what they waited for.
pub(super) type Source = (&'static Location<'static>, Cause);

pub(super) struct ShortPins {
    threshold: Duration,
    sums: HashMap<Source, Sum>,
}

#[derive(Clone, Copy)]
pub(super) struct Sum {
    began: Instant,
    pub(super) count: u32,
    pub(super) duration: Duration,
}

impl ShortPins {
    pub(super) fn new(threshold: Duration) -> Self {
        let sums = HashMap::new();
        Self { threshold, sums }
    }

    /// Gives the sum if this pin makes it an event. A source has one event in a period at most.
    pub(super) fn add(&mut self, source: Source, duration: Duration, now: Instant) -> Option<Sum> {
        let period = self.threshold * THRESHOLDS_IN_A_PERIOD;
        self.sums.retain(|_, sum| now - sum.began < period);
        let sum = self.sums.entry(source).or_insert(Sum {
            began: now,
            count: 0,
            duration: Duration::ZERO,
        });
        let limit = self.threshold * THRESHOLDS_IN_AN_EVENT;
        let was_below = sum.duration < limit;
        sum.count += 1;
        sum.duration += duration.min(self.threshold);
        (was_below && sum.duration >= limit).then_some(*sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers of the pins that give an event, among 400 pins of 5 ms.
    fn events(millis_between: u64) -> Vec<u64> {
        let (mut pins, start) = (ShortPins::new(Duration::from_millis(20)), Instant::now());
        let source = (Location::caller(), Cause::OsLock);
        let is_event = |number: &u64| {
            let now = start + Duration::from_millis(number * millis_between);
            pins.add(source, Duration::from_millis(5), now).is_some()
        };
        (0..400).filter(is_event).collect()
    }

    #[test]
    fn frequent_pins_give_one_event_in_each_period_and_rare_ones_give_none() {
        assert_eq!(events(5), [19, 219]);
        assert!(events(100).is_empty());
    }
}
