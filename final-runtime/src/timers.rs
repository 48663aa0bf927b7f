//! A carrier's timers, ordered by deadline.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;

use crate::time::Instant;

/// A timer's deadline, in nanoseconds since its [`Timers`] were made. With the
/// owner's slot, it finds the timer again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerKey(NonZeroU64);

/// Each slot has one timer at most, and a cancelled timer is removed at once, so
/// the memory in use follows the number of waiting threads.
pub(crate) struct Timers<T> {
    epoch: Instant,
    pending: BTreeMap<(TimerKey, u32), T>,
    /// Every timer up to this key has fired, and later ones are given later keys.
    fired_until: TimerKey,
}

impl<T> Timers<T> {
    pub(crate) fn new() -> Self {
        Self {
            epoch: Instant::now(),
            pending: BTreeMap::new(),
            fired_until: TimerKey(NonZeroU64::MIN),
        }
    }

    fn key(&self, at: Instant) -> TimerKey {
        let nanos = u64::try_from((at - self.epoch).as_nanos()).unwrap_or(u64::MAX);
        TimerKey(NonZeroU64::new(nanos).unwrap_or(NonZeroU64::MIN))
    }

    pub(crate) fn set(&mut self, deadline: Instant, slot: u32, value: T) -> TimerKey {
        let earliest = TimerKey(self.fired_until.0.saturating_add(1));
        let key = self.key(deadline).max(earliest);
        self.pending.insert((key, slot), value);
        key
    }

    #[inline]
    pub(crate) fn cancel(&mut self, key: TimerKey, slot: u32) {
        if key > self.fired_until {
            self.pending.remove(&(key, slot));
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let ((key, _), _) = self.pending.first_key_value()?;
        self.epoch.checked_add(Duration::from_nanos(key.0.get()))
    }

    /// Fires the timers that are due, the earliest first.
    pub(crate) fn expire(&mut self, now: Instant, mut fire: impl FnMut(T)) {
        self.fired_until = self.fired_until.max(self.key(now));
        while let Some(timer) = self.pending.first_entry()
            && timer.key().0 <= self.fired_until
        {
            fire(timer.remove());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_fire_once_when_due_unless_cancelled() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut timers = Timers::new();
        let mut now = timers.epoch + Duration::from_secs(1);
        let mut armed = [None; 32];
        for _ in 0..20_000 {
            let slot = random.u32(..32);
            if let Some((key, _)) = armed[slot as usize].take() {
                timers.cancel(key, slot);
            }
            // Some deadlines are already past when they are set.
            let deadline = now - Duration::from_millis(5) + Duration::from_millis(random.u64(..50));
            armed[slot as usize] = Some((timers.set(deadline, slot, slot), deadline));

            now += Duration::from_millis(random.u64(1..3));
            let is_due = |slot: &u32| armed[*slot as usize].is_some_and(|(_, at)| at <= now);
            let due: Vec<_> = (0..32).filter(is_due).collect();
            let mut fired = Vec::new();
            timers.expire(now, |slot| fired.push(slot));
            fired.sort_unstable();
            assert_eq!(fired, due);
            fired.iter().for_each(|&slot| armed[slot as usize] = None);
            assert_eq!(timers.pending.len(), armed.iter().flatten().count());
        }
    }

    #[test]
    fn a_deadline_centuries_away_never_fires() {
        let mut timers = Timers::new();
        let now = Instant::now();
        timers.set(now + Duration::from_secs(1 << 40), 0, ());
        timers.expire(now + Duration::from_secs(1 << 30), |()| panic!("it fired"));
        assert!(timers.next_deadline().unwrap() > now + Duration::from_secs(1 << 30));
    }
}
