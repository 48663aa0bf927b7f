//! A carrier's timers: one for each resident's slot at most.
//!
//! Most timers are set close to others, and many are cancelled. So they are kept in
//! buckets of nearby deadlines. Only the buckets are sorted; each is a ring through a
//! table indexed by slot, so joining or leaving one allocates nothing.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use crate::time::Instant;

/// A bucket spans 2¹⁶ ns, a third of a slice.
const BUCKET_BITS: u32 = 16;

/// Nanoseconds since the epoch, plus one, so that zero can mean "not set".
type Nanos = u64;

pub(crate) struct Timers {
    epoch: Instant,
    buckets: BTreeMap<u64, Bucket>,
    slots: Vec<Link>,
}

struct Bucket {
    first: u32,
    /// No later than any of its deadlines.
    earliest: Nanos,
}

#[derive(Clone, Copy, Default)]
struct Link {
    deadline: Nanos,
    previous: u32,
    next: u32,
}

impl Timers {
    pub(crate) fn new() -> Self {
        Self {
            epoch: Instant::now(),
            buckets: BTreeMap::new(),
            slots: Vec::new(),
        }
    }

    fn nanos(&self, at: Instant) -> Nanos {
        u64::try_from((at - self.epoch).as_nanos() + 1).unwrap_or(u64::MAX)
    }

    fn link(&mut self, slot: u32) -> &mut Link {
        &mut self.slots[slot as usize]
    }

    /// `slot` has no timer.
    pub(crate) fn set(&mut self, slot: u32, deadline: Instant) {
        if self.slots.len() <= slot as usize {
            self.slots.resize(slot as usize + 1, Link::default());
        }
        self.insert(slot, self.nanos(deadline));
    }

    fn insert(&mut self, slot: u32, deadline: Nanos) {
        let (previous, next) = match self.buckets.entry(deadline >> BUCKET_BITS) {
            Entry::Vacant(entry) => {
                entry.insert(Bucket {
                    first: slot,
                    earliest: deadline,
                });
                (slot, slot)
            }
            Entry::Occupied(entry) => {
                let bucket = entry.into_mut();
                bucket.earliest = bucket.earliest.min(deadline);
                (self.slots[bucket.first as usize].previous, bucket.first)
            }
        };
        *self.link(slot) = Link {
            deadline,
            previous,
            next,
        };
        self.link(previous).next = slot;
        self.link(next).previous = slot;
    }

    /// Does nothing if the timer has fired.
    #[inline]
    pub(crate) fn cancel(&mut self, slot: u32) {
        if self
            .slots
            .get(slot as usize)
            .is_some_and(|link| link.deadline != 0)
        {
            self.remove(slot);
        }
    }

    fn remove(&mut self, slot: u32) {
        let link = std::mem::take(self.link(slot));
        let Entry::Occupied(mut bucket) = self.buckets.entry(link.deadline >> BUCKET_BITS) else {
            unreachable!("a timer is in its bucket");
        };
        if link.next == slot {
            bucket.remove();
            return;
        }
        if bucket.get().first == slot {
            bucket.get_mut().first = link.next;
        }
        self.link(link.previous).next = link.next;
        self.link(link.next).previous = link.previous;
    }

    /// No timer is due before this. One that was cancelled may have been due then.
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        let (_, bucket) = self.buckets.first_key_value()?;
        self.epoch
            .checked_add(Duration::from_nanos(bucket.earliest - 1))
    }

    /// Gives `fire` the slot of each timer that is due.
    pub(crate) fn expire(&mut self, now: Instant, mut fire: impl FnMut(u32)) {
        let now = self.nanos(now);
        while let Some(entry) = self.buckets.first_entry()
            && entry.get().earliest <= now
        {
            let first = entry.remove().first;
            let mut slot = first;
            loop {
                let link = std::mem::take(self.link(slot));
                match link.deadline <= now {
                    true => fire(slot),
                    false => self.insert(slot, link.deadline),
                }
                slot = link.next;
                if slot == first {
                    break;
                }
            }
        }
    }

    /// Frees the room that a burst of timers has left.
    pub(crate) fn shrink(&mut self) {
        let last = self.slots.iter().rposition(|link| link.deadline != 0);
        self.slots.truncate(last.map_or(0, |last| last + 1));
        self.slots.shrink_to_fit();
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
        let micros = Duration::from_micros;
        for round in 0..20_000 {
            let slot = random.u32(..32);
            timers.cancel(slot);
            // Some deadlines are already past when they are set.
            let deadline = now - micros(20) + micros(random.u64(..400));
            armed[slot as usize] = random.bool().then_some(deadline);
            armed[slot as usize].inspect(|&deadline| timers.set(slot, deadline));
            let earliest = armed.iter().flatten().min().copied();
            assert!(timers.next_deadline() <= earliest);
            assert_eq!(timers.next_deadline().is_some(), earliest.is_some());

            now += micros(random.u64(..10));
            let is_due = |slot: &u32| armed[*slot as usize].is_some_and(|at| at <= now);
            let due: Vec<_> = (0..32).filter(is_due).collect();
            let mut fired = Vec::new();
            timers.expire(now, |slot| fired.push(slot));
            fired.sort_unstable();
            assert_eq!(fired, due);
            assert!(timers.next_deadline().is_none_or(|next| next > now));
            fired.iter().for_each(|&slot| armed[slot as usize] = None);
            if round % 100 == 0 {
                timers.shrink();
            }
        }
    }

    #[test]
    fn a_deadline_centuries_away_never_fires() {
        let mut timers = Timers::new();
        let now = Instant::now();
        timers.set(0, now + Duration::from_secs(1 << 40));
        timers.expire(now + Duration::from_secs(1 << 30), |_| panic!("it fired"));
        assert!(timers.next_deadline().unwrap() > now + Duration::from_secs(1 << 30));
    }
}
