use std::rc::Rc;

use super::{check, share};
use crate::shim::AtomicBool;
use crate::shim::Ordering::Relaxed;
use crate::signal::Signal;
use crate::thread::Wait;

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
