//! A clock that moves only when it is told to.

// FAULT
use std::collections::BTreeMap;
// END
use std::sync::Mutex;

use ch03_virtual_threads as vt;

/// Counts ticks from zero.
#[derive(Default)]
pub struct Clock(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    now: u64,
    // HOLE: remember who is asleep, and until when
    //| // Add whatever fields you need.
    alarms: BTreeMap<u64, Vec<vt::Thread>>,
    // END
}

impl Clock {
    /// The time.
    pub fn now(&self) -> u64 {
        self.0.lock().unwrap().now
    }

    /// Parks until the clock has moved on by `ticks`.
    pub fn sleep(&self, ticks: u64) {
        // HOLE: set an alarm, and park until it is due
        //| todo!("put {} to sleep for {ticks} ticks", vt::current().name())
        if ticks == 0 {
            return;
        }
        let mut inner = self.0.lock().unwrap();
        let deadline = inner.now + ticks;
        inner
            .alarms
            .entry(deadline)
            .or_default()
            .push(vt::current());
        drop(inner);
        while self.now() < deadline {
            vt::park();
        }
        // END
    }

    /// Moves the clock on by `ticks`, and lets each sleeper run at its deadline.
    pub fn advance(&self, ticks: u64) {
        // HOLE: visit each deadline in turn
        //| todo!("move on by {ticks} ticks")
        let end = self.now() + ticks;
        loop {
            let mut inner = self.0.lock().unwrap();
            let Some(next) = inner.alarms.first_entry().filter(|next| *next.key() <= end) else {
                inner.now = end;
                return;
            };
            let (deadline, sleepers) = next.remove_entry();
            inner.now = deadline;
            drop(inner);
            sleepers.iter().for_each(vt::Thread::unpark);
            // They are ahead of us in the run queue, so each has a turn before we return.
            vt::yield_now();
        }
        // END
    }
}
