use std::rc::Rc;

use super::{Data, check, share, start_timer};
use crate::permit::Permit;
use crate::rt::park::Wait;
use crate::rt::task::{self};
use crate::signal::Signal;
use crate::util::shim::AtomicBool;
use crate::util::shim::Ordering::Relaxed;

#[test]
fn a_poll_follows_the_last_of_two_wakes_and_sees_both() {
    check(4, || {
        let shared = Rc::new((Signal::for_this_thread(), <[AtomicBool; 2]>::default()));
        for index in 0..2 {
            share(&shared, move |(signal, done)| {
                done[index].store(true, Relaxed);
                signal.raise();
            });
        }
        while !shared.1.iter().all(|done| done.load(Relaxed)) {
            shared.0.wait(&Wait::FOREVER).unwrap();
        }
    });
}

#[test]
fn a_park_that_times_out_leaves_the_permit_to_the_next() {
    check(4, || {
        let (shared, me) = (Rc::<(Permit, Data)>::default(), task::current());
        start_timer(&me);
        share(&shared, |(permit, data)| {
            data.add(1);
            permit.give();
            me.wake();
        });
        let (permit, data) = &*shared;
        if permit.take(&Wait::TIMED).is_err() {
            permit.take(&Wait::FOREVER).unwrap();
        }
        assert_eq!((data.get(), permit.is_given()), (1, false));
    });
}
