use std::rc::Rc;

use super::{Data, check, share, start_timer};
use crate::raw_barrier::RawBarrier;
use crate::rt::park::Wait;

#[test]
fn each_round_has_one_leader_and_orders_what_came_before() {
    check(4, || {
        let shared = Rc::new((RawBarrier::default(), Data::default()));
        let other = share(&shared, |(barrier, data)| {
            data.add(1);
            [(); 2].map(|()| barrier.wait(2, &Wait::FOREVER).unwrap())
        });
        let first = shared.0.wait(2, &Wait::FOREVER).unwrap();
        assert_eq!(shared.1.get(), 1);
        let second = shared.0.wait(2, &Wait::FOREVER).unwrap();
        assert_eq!(other.join(), [!first, !second]);
    });
}

#[test]
fn a_thread_that_gives_up_no_longer_counts() {
    check(3, || {
        let barrier = Rc::new(RawBarrier::default());
        let hasty = share(&barrier, |barrier| {
            let timed = barrier.wait(2, &Wait::TIMED);
            timed.or_else(|_| barrier.wait(2, &Wait::FOREVER)).unwrap()
        });
        start_timer(&hasty.thread);
        assert_ne!(barrier.wait(2, &Wait::FOREVER).unwrap(), hasty.join());
    });
}
