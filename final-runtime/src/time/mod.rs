//! Time, as in [`std::time`].
//!
//! Every deadline in this crate is measured by this module's [`Instant`].
//!
//! ```
//! use final_runtime as vt;
//! use vt::time::{Duration, Instant};
//!
//! let start = Instant::now();
//! vt::sleep(Duration::from_millis(2));
//! assert!(start.elapsed() >= Duration::from_millis(2));
//! ```

#[cfg(intercept)]
mod adopted_panics;
mod coarse;
pub(crate) mod virtual_clock;

use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};

pub(crate) use coarse::CoarseInstant;
pub use std::time::{Duration, SystemTime, SystemTimeError, TryFromFloatSecsError, UNIX_EPOCH};

/// A reading of the runtime's monotonic clock, like [`std::time::Instant`], to
/// and from which it converts.
///
/// ```
/// use final_runtime::time::{Duration, Instant};
///
/// let now = Instant::now();
/// let deadline = now + Duration::from_secs(5);
/// assert_eq!(deadline - now, Duration::from_secs(5));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(std::time::Instant);

impl Instant {
    /// The present moment. Under [`test::run`](crate::test::run) it is virtual, even where std's
    /// clock is not.
    #[must_use]
    #[inline]
    pub fn now() -> Self {
        virtual_clock::now().unwrap_or_else(|| Self(std::time::Instant::now()))
    }

    /// The time from `earlier` to `self`, or zero if `earlier` is later.
    #[must_use]
    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.0.duration_since(earlier.0)
    }

    /// The time from `earlier` to `self`, or `None` if `earlier` is later.
    #[must_use]
    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_duration_since(earlier.0)
    }

    /// The time from `earlier` to `self`, or zero if `earlier` is later.
    #[must_use]
    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_duration_since(earlier.0)
    }

    /// The time from `self` to the present.
    #[must_use]
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    /// `self + duration`, or `None` if the clock cannot represent it.
    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    /// `self - duration`, or `None` if the clock cannot represent it.
    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;
    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        self.0 += duration;
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;
    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl SubAssign<Duration> for Instant {
    fn sub_assign(&mut self, duration: Duration) {
        self.0 -= duration;
    }
}

impl Sub for Instant {
    type Output = Duration;
    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}

impl From<std::time::Instant> for Instant {
    fn from(instant: std::time::Instant) -> Self {
        Self(instant)
    }
}

impl From<Instant> for std::time::Instant {
    fn from(instant: Instant) -> Self {
        instant.0
    }
}

impl fmt::Debug for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A moment on the real clock, for the waits of the runtime's own OS threads.
pub(crate) struct Deadline(std::time::Instant);

impl Deadline {
    pub(crate) fn after(duration: Duration) -> Self {
        Self(std::time::Instant::now() + duration)
    }

    /// `None` once it has passed.
    pub(crate) fn remaining(&self) -> Option<Duration> {
        self.0.checked_duration_since(std::time::Instant::now())
    }
}
