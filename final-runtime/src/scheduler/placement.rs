//! Chooses the carrier that a new thread will live on.
//!
//! Stealing spreads work, but not residents. A thread that starts and parks at once
//! leaves nothing to steal, so one carrier can end up with every connection. Before
//! it starts a thread, a carrier that has clearly more residents than another
//! therefore forwards the thread there.

use std::panic::Location;
use std::sync::Arc;

use super::Carrier;
use crate::thread::Birth;

/// A place in the source whose threads ended without a pause this many times in a
/// row is taken to spawn short work. That is cheapest at home, and can be stolen.
const SHORT_STREAK: u8 = 8;

/// Below this many residents, every thread is placed for balance alone.
const CROWDED: usize = 4;

const SITES: usize = 32;

pub(super) struct Placement {
    /// Recent spawn sites, by hash.
    sites: [Site; SITES],
    /// Whether the last thread was forwarded.
    forwarding: bool,
    last: Option<Spawn>,
}

#[derive(Clone, Copy)]
struct Spawn {
    id: u64,
    place: &'static Location<'static>,
}

/// What the threads from one place in the source have done on their first runs.
#[derive(Clone, Copy, Default)]
struct Site {
    address: usize,
    short_streak: u8,
    /// Whether the last one parked with an only child, and so made two residents.
    brings_partner: bool,
}

impl Placement {
    pub(super) fn new() -> Self {
        Self {
            sites: [Site::default(); SITES],
            forwarding: false,
            last: None,
        }
    }

    #[inline]
    fn site(&mut self, location: &'static Location<'static>) -> &mut Site {
        let address = std::ptr::from_ref(location).addr();
        let site = &mut self.sites[address / size_of::<Location<'_>>() % SITES];
        if site.address != address {
            *site = Site {
                address,
                ..Site::default()
            };
        }
        site
    }

    /// Notes how the first run of a thread from `location` went.
    #[inline]
    pub(super) fn learn(
        &mut self,
        location: &'static Location<'static>,
        ended: bool,
        has_only_child: bool,
    ) {
        let site = self.site(location);
        site.short_streak = if ended {
            site.short_streak.saturating_add(1)
        } else {
            0
        };
        site.brings_partner = has_only_child && !ended;
    }

    /// The carrier to forward a thread to, or `None` to start it on `here`.
    #[inline]
    pub(super) fn choose<'a>(
        &mut self,
        birth: &Birth,
        here: &Carrier,
        peers: &'a [Arc<Carrier>],
    ) -> Option<&'a Arc<Carrier>> {
        let site = *self.site(birth.spawned_at);
        if site.short_streak >= SHORT_STREAK {
            return None;
        }
        let (least, peer) = least_loaded(peers)?;
        // The threads that wait there are probably like this one.
        let least = least + usize::from(site.brings_partner) * peer.forwarded.len();
        let (load, backlog) = (here.load(), here.stealer.len());
        let spawn = Spawn {
            id: birth.id.as_u64(),
            place: birth.spawned_at,
        };
        let last = self.last.replace(spawn);
        if load.min(least) < CROWDED || !last.is_some_and(|last| are_teammates(last, spawn)) {
            self.forwarding = should_forward(load, least, backlog, self.forwarding);
        }
        self.forwarding.then_some(peer)
    }
}

/// Threads that are spawned one straight after the other by the next few lines, such as a
/// connection's reader and its writer, usually work together.
fn are_teammates(first: Spawn, second: Spawn) -> bool {
    const NEARBY_LINES: u32 = 50;
    let lines_later = second.place.line().wrapping_sub(first.place.line());
    second.id == first.id + 1
        && (1..=NEARBY_LINES).contains(&lines_later)
        && second.place.file() == first.place.file()
}

fn least_loaded(peers: &[Arc<Carrier>]) -> Option<(usize, &Arc<Carrier>)> {
    let healthy = peers.iter().filter(|peer| peer.is_healthy_regular());
    healthy
        .map(|peer| (peer.load(), peer))
        .min_by_key(|&(load, _)| load)
}

/// A thread that spawns a single child and then parks has usually made itself a partner,
/// such as the writer to its reader. They are best together, unless that leaves another
/// carrier with much less to do.
pub(super) fn has_room_for_a_partner(here: &Carrier, peers: &[Arc<Carrier>]) -> bool {
    // Threads that have yet to be placed can go to the other carrier instead.
    let backlog = peers.iter().map(|peer| peer.stealer.len()).sum::<usize>() + here.stealer.len();
    let has_room = |(least, _)| here.residents() < 4 * least + backlog;
    here.is_accepting() && least_loaded(peers).is_some_and(has_room)
}

/// With few threads the balance is exact, so that a pool with a worker for each core
/// uses them all. With more, a carrier overshoots in both directions by a margin.
/// Threads then move in runs, and those spawned together, which often talk to each
/// other, stay together. While a `backlog` of threads is still to be placed, there is
/// time to make up for a wider margin.
fn should_forward(here: usize, there: usize, backlog: usize, forwarding: bool) -> bool {
    let least = here.min(there);
    let margin = (least / 32).min(16 + least / 64).max(backlog / 4);
    match forwarding {
        true => here + margin > there,
        false => here > there + margin,
    }
}

#[cfg(test)]
mod tests {
    use super::{Location, Spawn, are_teammates, should_forward};

    /// Whether each of `threads` threads spawned on one of two carriers is forwarded.
    fn place(threads: usize) -> Vec<bool> {
        let (mut loads, mut forwarding) = ([0, 0], false);
        let mut next = |backlog| {
            forwarding = should_forward(loads[0], loads[1], backlog, forwarding);
            loads[usize::from(forwarding)] += 1;
            forwarding
        };
        (0..threads).rev().map(&mut next).collect()
    }

    #[test]
    fn few_threads_are_split_exactly_and_many_nearly() {
        let forwarded = |threads| place(threads).into_iter().filter(|&away| away).count();
        assert_eq!([2, 4, 6, 8].map(forwarded), [1, 2, 3, 4]);
        assert!(forwarded(10_000).abs_diff(5_000) <= 50);
    }

    #[test]
    fn each_pass_of_a_loop_makes_one_team() {
        let reader = Location::caller();
        let writer = Location::caller();
        let spawn = |id, place| Spawn { id, place };
        assert!(are_teammates(spawn(1, reader), spawn(2, writer)));
        assert!(!are_teammates(spawn(2, writer), spawn(3, reader)));
        assert!(!are_teammates(spawn(1, reader), spawn(2, reader)));
        assert!(!are_teammates(spawn(1, reader), spawn(4, writer)));
    }

    #[test]
    fn most_neighbours_stay_together() {
        let split = place(200)
            .chunks(2)
            .filter(|pair| pair[0] != pair[1])
            .count();
        assert!(split <= 15, "{split} of 100 pairs were split");
    }
}
