//! Carrier 0 is the test's own thread, so a test can act in the middle of its search.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use support::{Spawned, wait_until};

use super::exercise::Idle;

/// Names the OS thread, so that the account of a deadlock can tell the carriers apart.
fn start(carrier: usize, body: impl FnOnce() + Send + 'static) -> Spawned<()> {
    support::spawn(&format!("carrier {carrier}"), body)
}

struct World {
    idle: Idle,
    queued: AtomicUsize,
}

impl World {
    /// Carriers 1 and 2 are asleep. Each will leave when it has taken one job.
    fn new() -> Arc<Self> {
        let (idle, queued) = (Idle::new(3), AtomicUsize::new(0));
        let world = Arc::new(Self { idle, queued });
        for carrier in [1, 2] {
            let theirs = world.clone();
            let hunt = start(carrier, move || theirs.find(carrier, || theirs.take()));
            wait_until("an idle carrier to go to bed", || {
                world.idle.beds[carrier].is_asleep() || hunt.is_finished()
            });
            if hunt.is_finished() {
                hunt.join();
                panic!("it found work in empty queues");
            }
        }
        world
    }

    fn find(&self, carrier: usize, search: impl FnMut() -> Option<()>) {
        let find = || self.idle.find(carrier, search, || self.has_work());
        support::waiting(&format!("carrier {carrier}"), "work", find);
    }

    fn push(&self) {
        self.queued.fetch_add(1, SeqCst);
        self.idle.notify();
    }

    fn take(&self) -> Option<()> {
        let taken = self
            .queued
            .fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1));
        taken.ok().map(drop)
    }

    fn has_work(&self) -> bool {
        self.queued.load(SeqCst) > 0
    }

    fn wait_for_empty_queues(&self) {
        wait_until("a sleeper to take the queued work", || !self.has_work());
    }
}

fn sleepers(idle: &Idle) -> usize {
    idle.beds.iter().filter(|bed| bed.is_asleep()).count()
}

mod behaviour {
    use super::*;

    #[test]
    fn with_nobody_searching_a_sleeper_is_woken() {
        let world = World::new();
        for _ in 0..2 {
            world.push();
            world.wait_for_empty_queues();
        }
    }

    #[test]
    fn a_searcher_saves_a_wake_up() {
        let world = World::new();
        world.find(0, || {
            world.push();
            assert_eq!(
                sleepers(&world.idle),
                2,
                "a sleeper was woken during a search"
            );
            assert!(world.has_work(), "a sleeper was woken during a search");
            world.take()
        });
    }

    #[test]
    fn a_searcher_that_just_missed_the_work_looks_again() {
        let (world, mut first) = (World::new(), true);
        world.find(0, || {
            if std::mem::take(&mut first) {
                world.push();
                return None;
            }
            world.take()
        });
    }

    #[test]
    fn a_burst_during_one_search_reaches_every_carrier() {
        let world = World::new();
        world.find(0, || {
            (0..3).for_each(|_| world.push());
            world.take()
        });
        world.wait_for_empty_queues();
    }
}

mod edge {
    use std::sync::mpsc;

    use super::*;

    /// Puts carriers 1 and 2 to bed. If woken, they stay in `search` until the sender
    /// is dropped, so that every wake-up can be counted.
    fn slow_risers() -> (Arc<Idle>, [mpsc::Sender<()>; 2]) {
        let idle = Arc::new(Idle::new(4));
        let gates = [1, 2].map(|carrier| {
            let (theirs, (hold, gate)) = (idle.clone(), mpsc::channel());
            let mut searches = 0;
            let search = move || {
                searches += 1;
                (searches > 1).then(|| _ = gate.recv())
            };
            start(carrier, move || theirs.find(carrier, search, || false));
            let asleep = || idle.beds[carrier].is_asleep();
            wait_until("a carrier to go to bed after one empty search", asleep);
            hold
        });
        (idle, gates)
    }

    #[test]
    fn one_job_wakes_one_carrier() {
        let (idle, _gates) = slow_risers();
        idle.notify();
        assert_eq!(sleepers(&idle), 1, "sleepers left, out of two");
    }

    #[test]
    fn taking_the_only_job_wakes_nobody() {
        let (idle, _gates) = slow_risers();
        idle.find(0, || Some(()), || false);
        assert_eq!(sleepers(&idle), 2, "sleepers left, out of two");
    }

    #[test]
    fn one_searcher_leaving_does_not_hide_another() {
        let (idle, _gates) = slow_risers();
        let search = || {
            // A whole search by another carrier, in the middle of ours.
            idle.find(3, || Some(()), || false);
            idle.notify();
            Some(sleepers(&idle))
        };
        assert_eq!(
            idle.find(0, search, || false),
            2,
            "sleepers left, out of two"
        );
    }
}
