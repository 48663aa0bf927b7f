use std::iter;
use std::rc::Rc;

use loom::sync::Notify;

use super::{check, share};
use crate::vigil::{Rest, Vigil};

#[test]
fn the_watchdog_does_not_sleep_through_a_carrier_that_has_woken() {
    check(5, || {
        let shared = Rc::new((Vigil::default(), Rest::default(), Notify::new()));
        share(&shared, |(vigil, rest, watchdog)| {
            if vigil.rest(rest, loom::thread::yield_now) {
                watchdog.notify();
            }
        });
        let (vigil, rest, watchdog) = &*shared;
        loom::thread::yield_now();
        vigil.doze(iter::once(rest), || watchdog.wait());
    });
}
