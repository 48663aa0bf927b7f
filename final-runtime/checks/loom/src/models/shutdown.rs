use std::rc::Rc;

use super::fixtures::carrier::{Carrier, roster_of};
use super::{Data, check, share};
use crate::flag::{Flag, Listeners};
use crate::roster::Roster;
use crate::thread::{self, Thread, Wait};

#[test]
fn every_carrier_stops_and_none_before_the_last_thread_has_ended() {
    check(2, || {
        let (roster, [busy, idle]) = roster_of();
        assert!(roster.admit_from_outside());
        let work = Rc::new(Data::default());
        let for_thread = Rc::clone(&work);
        let busy = busy.start(&roster, move |carrier| {
            for_thread.add(1);
            carrier.tally.count_endings(1);
        });
        let idle = idle.start(&roster, |_| ());
        roster.close();
        idle.join();
        assert_eq!(work.get(), 1);
        busy.join();
    });
}

#[test]
fn a_spawn_that_races_a_shutdown_is_run_or_refused() {
    check(3, || {
        let (roster, [carrier]) = roster_of();
        let worker = carrier.start(&roster, |_| ());
        let spawner = share(&roster, move |roster| {
            let is_admitted = roster.admit_from_outside();
            if is_admitted {
                carrier.post(Some(()));
            }
            u64::from(is_admitted)
        });
        roster.close();
        assert_eq!(worker.join(), spawner.join());
    });
}

/// A thread calls `move_in` and then waits to be cancelled, while the runtime shuts down.
fn shutdown_reaches(roster: &Roster<Carrier>, move_in: impl FnOnce() + 'static) {
    let flag = Rc::new(Flag::default());
    let resident = share(&flag, |flag| {
        move_in();
        while !flag.is_raised() {
            Wait::FOREVER.park();
        }
    });
    drop(Listeners::<()>::new().raise(&flag));
    for carrier in roster.carriers() {
        carrier.residents.for_each(|thread| thread.clone().wake());
    }
    resident.join();
}

#[test]
fn a_shutdown_reaches_a_thread_that_is_starting_or_migrating() {
    check(4, || {
        let (roster, [first, second]) = roster_of();
        shutdown_reaches(&roster, move || {
            let slot = second.residents.insert(thread::current());
            first.residents.insert(thread::current());
            assert!(!second.residents.take_away(slot));
        });
    });
}

#[test]
fn a_shutdown_reaches_a_thread_whose_neighbours_are_leaving() {
    check(4, || {
        let (roster, [carrier]) = roster_of();
        let slots = [(); 2].map(|()| carrier.residents.insert(Thread::default()));
        shutdown_reaches(&roster, move || {
            carrier.residents.insert(thread::current());
            slots
                .into_iter()
                .for_each(|slot| carrier.residents.remove(slot));
        });
    });
}
