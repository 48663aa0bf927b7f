use super::fixtures::carrier::{Carrier, roster_of};
use super::{check, share};
use crate::roster::Member;
use crate::thread::Thread;

#[test]
fn a_dismissed_spare_exits_when_its_last_thread_has_migrated() {
    check(3, || {
        let (roster, [spare]) = roster_of();
        let slot = spare.residents.insert(Thread::default());
        let worker = spare.start(&roster, |_| ());
        loom::thread::spawn(move || {
            if spare.residents.take_away(slot) {
                spare.knock();
            }
        });
        roster.dismiss(|_| true);
        worker.join();
        assert!(roster.carriers().is_empty());
    });
}

#[test]
fn a_spare_is_recalled_or_retires_and_never_both() {
    check(4, || {
        let (roster, [spare]) = roster_of();
        roster.dismiss(|_| true);
        let retired = share(&roster, move |roster| roster.try_retire(&spare));
        assert_ne!(roster.recall(|_| true), retired.join());
    });
}

#[test]
fn the_carriers_stop_when_the_last_thread_ends_on_a_spare_that_retires() {
    check(2, || {
        let (roster, [regular, spare]) = roster_of();
        assert!(roster.admit_from_outside());
        spare.residents.set_accepting(false);
        let workers = [
            spare.start(&roster, |spare| spare.tally.count_endings(1)),
            regular.start(&roster, |_| ()),
        ];
        roster.close();
        assert_eq!(workers.map(|worker| worker.join()), [0, 0]);
        assert!(roster.has_stopped());
    });
}

#[test]
fn a_carrier_that_looks_as_a_spare_arrives_still_learns_of_it() {
    check(4, || {
        let (roster, []) = roster_of();
        let spare = share(&roster, |roster| roster.enrol(Carrier::new()));
        let mut seen = 0;
        let early = roster.news(&mut seen);
        spare.join();
        assert_eq!(roster.news(&mut seen).or(early).unwrap().len(), 1);
    });
}
