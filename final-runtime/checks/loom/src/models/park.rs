use std::rc::Rc;

use loom::sync::Notify;

use super::{Data, check, share};
use crate::completion::Completion;
use crate::rt::park::Wait;
use crate::state::{Action, Lifecycle, Parking};
use crate::util::shim::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
struct Sleeper {
    state: Lifecycle,
    /// Stands for the continuation, which belongs to whoever has the `Runnable`.
    stack: Data,
    events: [AtomicBool; 2],
    finished: AtomicBool,
}

impl Sleeper {
    /// What a carrier does with a `Runnable`: the thread waits for `events` events.
    fn carry(&self, events: usize) {
        loop {
            self.stack.add(1);
            if self.events[..events]
                .iter()
                .all(|event| event.load(Relaxed))
            {
                return assert!(!self.finished.swap(true, Relaxed), "it ran twice");
            }
            if self.state.after_suspend() == Parking::Parked {
                return;
            }
            self.state.resume();
        }
    }

    fn resume(&self, events: usize) {
        self.state.resume();
        self.carry(events);
    }

    fn signal(&self, event: usize, events: usize) {
        self.events[event].store(true, Relaxed);
        if self.state.unpark() == Action::Schedule {
            self.resume(events);
        }
    }
}

#[test]
fn unparks_that_race_a_park_are_not_lost_and_schedule_it_once() {
    check(4, || {
        let sleeper = Rc::new(Sleeper::default());
        let wakers = [0, 1].map(|event| share(&sleeper, move |sleeper| sleeper.signal(event, 2)));
        sleeper.carry(2);
        wakers.into_iter().for_each(|waker| waker.join());
        assert!(sleeper.finished.load(Relaxed));
    });
}

#[test]
fn an_unpark_during_an_inspection_is_not_lost() {
    check(4, || {
        let sleeper = Rc::new(Sleeper::default());
        let waker = share(&sleeper, |sleeper| sleeper.signal(0, 1));
        let inspector = share(&sleeper, |sleeper| {
            if sleeper.state.borrow() {
                sleeper.stack.get();
                if sleeper.state.after_suspend() == Parking::Permitted {
                    sleeper.resume(1);
                }
            }
        });
        sleeper.carry(1);
        waker.join();
        inspector.join();
        assert!(sleeper.finished.load(Relaxed));
    });
}

#[test]
fn an_unpark_ends_a_pinned_wait() {
    check(4, || {
        let shared = Rc::new((Sleeper::default(), Notify::new()));
        share(&shared, |(sleeper, carrier)| {
            sleeper.events[0].store(true, Relaxed);
            match sleeper.state.unpark() {
                Action::Unblock => carrier.notify(),
                other => assert_eq!(other, Action::Nothing),
            }
        });
        let (sleeper, carrier) = &*shared;
        while !sleeper.events[0].load(Relaxed) {
            if sleeper.state.begin_pinned_wait() == Parking::Parked {
                carrier.wait();
            }
            sleeper.state.take_permit();
        }
    });
}

struct Child {
    /// Stands for a queue of one entry. It is relaxed, so the claim gets no ordering from it.
    is_queued: AtomicBool,
    state: Lifecycle,
    runs: Data,
    completion: Completion<u32>,
}

impl Child {
    fn spawn() -> Rc<Self> {
        Rc::new(Self {
            is_queued: AtomicBool::new(true),
            state: Lifecycle::default(),
            runs: Data::default(),
            completion: Completion::new(),
        })
    }

    fn run_unless_claimed(&self) {
        if self.state.claim() {
            let runs = self.runs.add(1);
            // SAFETY: the claim makes this the only producer. If it did not, the line
            // above would have failed the model.
            unsafe {
                self.completion.store(runs);
                self.completion.finish();
            }
        }
    }

    fn steal(&self) {
        if self.is_queued.swap(false, Relaxed) {
            self.run_unless_claimed();
        }
    }
}

#[test]
fn a_child_runs_once_between_its_joiner_and_two_thieves() {
    check(3, || {
        let child = Child::spawn();
        let thieves = [(); 2].map(|()| share(&child, Child::steal));
        child.run_unless_claimed();
        // SAFETY: this is the only owner, and it keeps to the order.
        let result = unsafe {
            child.completion.wait(&Wait::FOREVER).unwrap();
            child.completion.take_result()
        };
        thieves.into_iter().for_each(|thief| thief.join());
        assert_eq!((result, child.runs.get()), (Some(1), 1));
    });
}
