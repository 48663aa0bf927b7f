//! `std::time`.

use std::collections::HashSet;

use super::api::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use super::check;

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn instants_add_subtract_and_compare() {
    check(|| {
        let now = Instant::now();
        let mut later = now + SECOND;
        assert!(now < later && now <= Instant::now());
        assert_eq!((later - now, later - SECOND), (SECOND, now));
        later += SECOND;
        later -= 2 * SECOND;
        assert_eq!(HashSet::from([now, later]).len(), 1);
        assert!(SystemTime::now() > UNIX_EPOCH);
    });
}

#[test]
fn time_that_runs_backwards_is_zero_or_none() {
    check(|| {
        let now = Instant::now();
        let later = now + SECOND;
        assert_eq!(now - later, Duration::ZERO);
        assert_eq!(now.duration_since(later), Duration::ZERO);
        assert_eq!(now.saturating_duration_since(later), Duration::ZERO);
        assert_eq!(now.checked_duration_since(later), None);
        assert_eq!(now.checked_add(Duration::MAX), None);
        assert_eq!(now.checked_sub(Duration::MAX), None);
    });
}
