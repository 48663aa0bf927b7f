//! When it pays for an idle carrier to spin, and to steal. Both can cost more than they
//! gain, so a carrier goes by how they have turned out lately.

use std::time::{Duration, Instant};

use crate::stamp::Stamp;

/// Sleeping and waking take several microseconds each. A carrier that has been given
/// work this soon after running out looks for that long before it sleeps.
const SPIN: Duration = Duration::from_micros(50);

/// A spinning carrier leaves the others' deques alone for this long at a time. Each
/// look costs their owners a cache miss, and a joiner often wants its child itself.
pub(super) const STEAL_INTERVAL: Duration = Duration::from_micros(5);

/// How long a carrier keeps from stealing when that has not been paying.
pub(super) const DOZE: Duration = Duration::from_millis(1);

/// A thread that is done sooner than this costs its spawner more in cache misses, if it
/// is stolen, than running it would have.
const WORTH_STEALING: Duration = Duration::from_micros(2);

/// Keeps a carrier from spinning when its work comes from sockets and timers, or when it
/// is using the core that its waker needs. An idle compensator has one too.
#[derive(Clone, Copy, Default)]
pub(crate) struct SpinHistory {
    would_have_paid: bool,
    failures: u32,
    skips_left: u32,
}

impl SpinHistory {
    /// If spinning has been paying, calls `look` until it finds work or the time is up, and
    /// returns whether it did. `look` is told how long ago the caller ran out of work.
    pub(crate) fn spin(&mut self, began: Instant, mut look: impl FnMut(Duration) -> bool) -> bool {
        let skip = self.skips_left > 0;
        self.skips_left = self.skips_left.saturating_sub(1);
        if skip || !self.would_have_paid {
            return false;
        }
        let found = loop {
            let elapsed = began.elapsed();
            if look(elapsed) {
                break true;
            }
            if elapsed >= SPIN {
                break false;
            }
            std::hint::spin_loop();
        };
        self.failures = if found { 0 } else { 8.min(self.failures + 1) };
        self.skips_left = (1 << self.failures) - 1;
        found
    }

    /// Follows a sleep, which either another thread's call ended, or a socket or a timer.
    pub(crate) fn note_sleep(&mut self, began: Instant, was_called: bool) {
        self.would_have_paid = was_called && began.elapsed() < 2 * SPIN;
    }
}

/// Keeps a carrier from stealing tiny threads that their spawner is about to run itself.
#[derive(Default)]
pub(super) struct Loot {
    /// When it first stole since it was last idle, and its residents then.
    stolen_at: Option<(Instant, usize)>,
    entries: u32,
    /// Whether one had been waiting for long, so that its spawner is not keeping up.
    was_needed: bool,
    poor_hauls: u32,
}

impl Loot {
    pub(super) fn note_steal(&mut self, residents: usize) {
        if self.stolen_at.is_none() {
            self.stolen_at = Some((Instant::now(), residents));
            (self.entries, self.was_needed) = (0, false);
        }
    }

    #[inline]
    pub(super) fn note_entry(&mut self, spawned: Stamp) {
        self.entries = self.entries.saturating_add(1);
        self.was_needed |= Stamp::recent().0 > spawned.0 + 2;
    }

    /// Called on running out of work. Says whether several hauls in a row were poor.
    pub(super) fn has_been_poor(&mut self, now: Instant, residents: usize) -> bool {
        let is_poor = self.stolen_at.take().is_some_and(|(at, residents_then)| {
            let was_quick = now - at < WORTH_STEALING * self.entries.saturating_add(2);
            was_quick && !self.was_needed && residents <= residents_then && self.entries > 0
        });
        self.poor_hauls = if is_poor {
            self.poor_hauls.saturating_add(1)
        } else {
            0
        };
        self.poor_hauls >= 3
    }
}
