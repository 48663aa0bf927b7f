//! The carrier's loop under [`test::run`](crate::test::run).
//!
//! It gives turns as the ordinary loop does, but nothing that it decides depends on the real
//! clock or on another OS thread. Before each turn it draws from the seed:
//!
//! - which thread runs, new or woken;
//! - how many blocking calls that thread may make before one makes it yield.

use std::io;
use std::time::Duration;

use super::Scheduler;
use super::local::Local;
use super::queue::Entry;
use crate::rt::stack::StackCache;
use crate::rt::task::Runnable;
use crate::time::{Instant, virtual_clock};

/// Timers cannot tell deadlines apart that are centuries away. These never come.
const HORIZON: Duration = Duration::from_secs(500 * 365 * 24 * 3600);

pub(crate) struct Simulation<'a> {
    local: &'a Local<'a>,
    stacks: &'a mut StackCache,
    /// The threads that can run.
    ready: Vec<Entry>,
    began: Instant,
}

impl Scheduler {
    /// Starts the one carrier of a scheduler that has a virtual clock. It gives turns as `direct`
    /// says. If that leaves any thread alive, it is a deadlock, and the carrier never exits.
    pub(crate) fn start_simulation(
        &self,
        direct: impl FnOnce(&mut Simulation<'_>) + Send + 'static,
        on_exit: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        self.start_carrier(move |scheduler, carrier, caches| {
            scheduler.clock_installer()();
            Local::enter(scheduler, carrier, 0, |local| {
                let (stacks, ready, began) = (&mut caches.stacks, Vec::new(), Instant::now());
                direct(&mut Simulation {
                    local,
                    stacks,
                    ready,
                    began,
                });
                if !scheduler.workers.close() {
                    virtual_clock::deadlock();
                }
                scheduler.release_resources();
            });
            virtual_clock::uninstall();
            on_exit();
        })
    }
}

fn random_below(bound: usize) -> usize {
    virtual_clock::random_below(bound).expect("the carrier has installed the clock")
}

impl Simulation<'_> {
    /// Gives one thread a turn. Returns `false` if all are parked.
    pub(crate) fn step(&mut self) -> bool {
        // A pinned wait moves the clock too.
        self.local.worker.driver.fire_timers();
        let Some(thread) = self.choose() else {
            return false;
        };
        // Short turns find races between neighbouring calls, and long ones get far.
        let calls = random_below(1 << random_below(8));
        let turn = self.local.give_turn(thread, self.stacks, calls as u32);
        self.ready.extend(turn.yielded.map(Entry::Ready));
        true
    }

    /// Moves the clock to the earliest deadline. Returns `false` if there is none.
    pub(crate) fn jump(&mut self) -> bool {
        let deadline = self.local.worker.driver.timers.lock().next_deadline();
        let deadline = deadline.filter(|&deadline| deadline - self.began < HORIZON);
        deadline.map(virtual_clock::jump_to).is_some()
    }

    fn choose(&mut self) -> Option<Runnable> {
        let worker = self.local.worker;
        self.ready.extend(worker.next.take().map(Entry::Ready));
        for queue in [
            &worker.woken,
            &worker.background,
            &self.local.scheduler.workers.injector,
        ] {
            queue.take(usize::MAX, |entry| self.ready.push(entry));
        }
        while !self.ready.is_empty() {
            let entry = self.ready.swap_remove(random_below(self.ready.len()));
            if let Some(thread) = entry.claim() {
                return Some(thread);
            }
        }
        None
    }
}
