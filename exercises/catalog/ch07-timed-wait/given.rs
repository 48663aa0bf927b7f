//! Time, as a waiter sees it.

use std::time::Duration;

/// A real clock would use `Instant` and `park_timeout`. The tests' clock only pretends.
pub trait Clock {
    /// The time since the clock started.
    fn now(&self) -> Duration;

    /// Parks until this thread is unparked or `timeout` has passed, or for no reason.
    fn park_timeout(&self, timeout: Duration);
}
