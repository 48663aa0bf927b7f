use std::rc::Rc;

use super::{Data, check, share};
use crate::doorbell::Doorbell;
use crate::util::shim::AtomicBool;
use crate::util::shim::Ordering::Relaxed;

#[test]
fn a_wait_ends_only_after_a_ring_and_sees_what_came_before_it() {
    check(3, || {
        let shared = Rc::new((Doorbell::default(), Data::default()));
        let waiter = share(&shared, |(doorbell, data)| {
            doorbell.wait();
            data.get()
        });
        shared.1.add(1);
        shared.0.ring();
        assert_eq!(waiter.join(), 1);
    });
}

#[test]
fn two_rings_that_count_as_one_show_the_writes_of_both() {
    check(3, || {
        let shared = Rc::new((Doorbell::default(), <[AtomicBool; 2]>::default()));
        let ringers = [0, 1].map(|index| {
            share(&shared, move |(doorbell, flags)| {
                flags[index].store(true, Relaxed);
                doorbell.ring();
            })
        });
        while !shared.1.iter().all(|flag| flag.load(Relaxed)) {
            shared.0.wait();
        }
        for ringer in ringers {
            ringer.join();
        }
    });
}
