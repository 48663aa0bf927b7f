use std::rc::Rc;

use super::fixtures::mutex::Guarded;
use super::{check, share, start_timer};
use crate::raw_condvar::RawCondvar;
use crate::rt::park::Wait;

/// A count of tokens.
#[derive(Default)]
struct Monitor {
    mutex: Guarded,
    changed: RawCondvar,
}

impl Monitor {
    fn give(&self) {
        assert_eq!(self.mutex.increment(Wait::FOREVER), 1);
    }

    /// Waits for there to be a token. Returns `false` on a timeout.
    fn await_token(&self, wait: Wait) -> bool {
        self.mutex.lock(Wait::FOREVER).unwrap();
        while self.mutex.data.get() == 0 {
            if self
                .changed
                .wait(|| self.mutex.raw.unlock(), &wait)
                .is_err()
            {
                return false;
            }
            self.mutex.lock(Wait::FOREVER).unwrap();
        }
        self.mutex.raw.unlock();
        true
    }
}

#[test]
fn notify_all_reaches_waiters_that_are_still_parking() {
    check(2, || {
        let monitor = Rc::new(Monitor::default());
        let waiters =
            [(); 2].map(|()| share(&monitor, |monitor| monitor.await_token(Wait::FOREVER)));
        monitor.give();
        monitor.changed.notify_all();
        assert_eq!(waiters.map(|waiter| waiter.join()), [true; 2]);
    });
}

#[test]
fn a_notification_is_not_spent_on_a_waiter_that_reports_a_timeout() {
    check(2, || {
        let monitor = Rc::new(Monitor::default());
        let hasty = share(&monitor, |monitor| monitor.await_token(Wait::TIMED));
        let patient = share(&monitor, |monitor| monitor.await_token(Wait::FOREVER));
        start_timer(&hasty.thread);
        monitor.give();
        monitor.changed.notify_one();
        if hasty.join() {
            monitor.changed.notify_one();
        }
        assert!(patient.join());
    });
}
