//! The carrier's loop under [`test::run`](crate::test::run).
//!
//! It carries threads as the ordinary loop does, but nothing that it decides depends on
//! the real clock or on another OS thread. Before each mount it draws from the seed:
//!
//! - which thread runs, new or woken;
//! - how many blocking calls that thread may make before one makes it yield;
//! - whether its `join` runs an unstarted child at once.

use std::time::Duration;

use super::agenda::Turn;
use super::entry::Entry;
use super::local::Local;
use super::search::settle;
use super::shift::Shift;
use super::turn::Origin;
use crate::thread::Runnable;
use crate::time::Instant;
use crate::virtual_time;

/// A deque gives up only its first entry, so reaching another takes a step for each.
const FARTHEST_NEW_THREAD: usize = 64;

/// Timers cannot tell deadlines apart that are centuries away. These never come.
const HORIZON: Duration = Duration::from_secs(500 * 365 * 24 * 3600);

pub(crate) struct Simulation<'a> {
    shift: Shift<'a>,
    random: fastrand::Rng,
    began: Instant,
}

impl<'a> Simulation<'a> {
    pub(super) fn new(local: &'a Local, seed: u64) -> Self {
        Self {
            shift: Shift::new(local),
            random: fastrand::Rng::with_seed(seed),
            began: Instant::now(),
        }
    }

    /// Runs one thread up to its next pause. Returns `false` if all are parked.
    pub(crate) fn step(&mut self) -> bool {
        let local = self.shift.local;
        // A pinned wait moves the clock too.
        local.carrier.fire_timers(Instant::now());
        let Some((thread, origin)) = self.choose() else {
            return false;
        };
        // Short turns find races between neighbouring calls; long ones get far.
        let longest_turn = 1 << self.random.u32(..8);
        local
            .budget
            .set_first_grant(self.random.u32(..longest_turn));
        // A joiner runs its child only on a carrier that takes new threads.
        let residents = &local.carrier.activity.residents;
        residents.set_accepting(self.random.bool());
        local.ask_recorder();
        self.shift.carry(thread, origin);
        self.shift.gauges.note_unmount();

        self.shift
            .yielded
            .drain(..)
            .for_each(|thread| local.push_ready(thread));
        while let Turn::Resume(lender) = self.shift.agenda.next(|| false) {
            lender.record().note_carrier_returned();
            local.push_ready(lender);
        }
        true
    }

    /// Moves the clock to the earliest deadline. Returns `false` if there is none.
    pub(crate) fn jump(&mut self) -> bool {
        let timers = &self.shift.local.carrier.activity.timers;
        let deadline = timers.lock().next_deadline();
        let deadline = deadline.filter(|&deadline| deadline - self.began < HORIZON);
        deadline.map(virtual_time::jump_to).is_some()
    }

    /// The threads stay in the carrier's own queues, where dumps and metrics find them.
    fn choose(&mut self) -> Option<(Runnable, Origin)> {
        let local = self.shift.local;
        let (deque, mut ready) = (&local.deque, local.ready.borrow_mut());
        local.carrier.inbox.collect(&mut ready);
        while let Some(entry) = settle(|| local.scheduler.injector.steal()) {
            deque.push(entry);
        }
        loop {
            let index = self.random.choice(0..ready.len() + deque.len())?;
            if let Some(thread) = ready.swap_remove_back(index) {
                return Some((thread, Origin::Resident));
            }
            for _ in 0..(index - ready.len()) % FARTHEST_NEW_THREAD {
                deque.pop().into_iter().for_each(|entry| deque.push(entry));
            }
            match deque.pop()? {
                Entry::Migrant(mut thread) => {
                    local.take_in(&mut thread, &[]);
                    return Some((thread, Origin::Resident));
                }
                Entry::New { record, forwarded } => {
                    if let Some(thread) = Runnable::claim(record) {
                        return Some((thread, Origin::Queue { forwarded }));
                    }
                }
            }
        }
    }
}
