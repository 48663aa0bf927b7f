use std::rc::Rc;
use std::time::Duration;

use super::{check, share};
use crate::watchdog_idle::WatchdogIdle;

#[test]
fn the_watchdog_does_not_sleep_through_a_carrier_that_has_woken() {
    check(5, || {
        let idle = Rc::new(WatchdogIdle::new(1));
        share(&idle, |idle| idle.carrier_sleeps(loom::thread::yield_now));
        loom::thread::yield_now();
        idle.watchdog_sleeps(Duration::ZERO, None);
    });
}
