use std::rc::Rc;

use super::{Data, check, share};
use crate::raw_once::{Phase, RawOnce};
use crate::rt::park::Wait;
use crate::rt::task::{self};

/// Follows `Once::call_once_force`.
fn call((once, data): &(RawOnce, Data)) -> u32 {
    if !once.is_complete() && once.begin(true, &Wait::FOREVER) != Ok(Phase::Complete) {
        data.add(1);
        once.end(Phase::Complete);
    }
    data.get()
}

#[test]
fn one_caller_runs_and_the_other_sees_its_work() {
    check(4, || {
        let shared = Rc::new((RawOnce::default(), Data::default()));
        let other = share(&shared, |(once, data)| {
            if once.begin(true, &Wait::FOREVER) == Ok(Phase::Fresh) {
                data.add(1);
                once.end(Phase::Complete);
            }
        });
        // An earlier wait has left a wake-up behind, which must not end this one.
        task::current().wake();
        assert_eq!(call(&shared), 1);
        other.join();
    });
}

#[test]
fn after_a_panic_another_caller_runs_and_a_waiter_sees_that() {
    check(3, || {
        let shared = Rc::new((RawOnce::default(), Data::default()));
        assert_eq!(shared.0.begin(false, &Wait::FOREVER), Ok(Phase::Fresh));
        let caller = share(&shared, call);
        let waiter = share(&shared, |(once, _)| once.wait(true, &Wait::FOREVER));
        shared.0.end(Phase::Poisoned);
        assert_eq!((caller.join(), waiter.join()), (1, Ok(Phase::Complete)));
    });
}
