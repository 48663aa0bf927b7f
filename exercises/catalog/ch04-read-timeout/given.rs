//! Time, as something that a test can replace.

use std::time::Duration;

/// A clock, and a way of waiting by it.
pub trait Clock {
    /// The time since some moment in the past.
    fn now(&self) -> Duration;

    /// As chapter 3's `park_timeout`: it returns when this thread is unparked, or when
    /// `timeout` has passed, or for no reason, and does not say which.
    fn park_timeout(&self, timeout: Duration);
}
