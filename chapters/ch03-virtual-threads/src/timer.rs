//! Waiting for a time: one OS thread sleeps on behalf of everyone.

// ANCHOR: imports
use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, Once};
use std::time::{Duration, Instant};

use crate::{Thread, ThreadId, current, park};
// ANCHOR_END: imports

// ANCHOR: alarms
/// Whom to unpark and when, earliest first. The id keeps equal times apart.
static ALARMS: Mutex<BTreeMap<(Instant, ThreadId), Thread>> = Mutex::new(BTreeMap::new());
static NEW_EARLIEST: Condvar = Condvar::new();
// ANCHOR_END: alarms

// ANCHOR: sleep
/// Parks for at least `duration`, however often the thread is unparked.
pub fn sleep(duration: Duration) {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        park_timeout(left);
    }
}
// ANCHOR_END: sleep

// ANCHOR: park_timeout
/// Like `park`, with an unpark arranged for when `timeout` has passed.
pub fn park_timeout(timeout: Duration) {
    let Some(deadline) = Instant::now().checked_add(timeout) else {
        return park(); // Further off than the clock can count.
    };
    start_timer_thread();
    let thread = current();
    let key = (deadline, thread.id());

    let mut alarms = ALARMS.lock().unwrap();
    if alarms.first_key_value().is_none_or(|(earliest, _)| key < *earliest) {
        NEW_EARLIEST.notify_one();
    }
    alarms.insert(key, thread);
    drop(alarms);

    park();
    ALARMS.lock().unwrap().remove(&key); // Something else may have woken us.
}
// ANCHOR_END: park_timeout

// ANCHOR: timer_thread
fn start_timer_thread() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let timer = std::thread::Builder::new().name("timer".into());
        timer.spawn(ring_alarms).expect("cannot start the timer thread");
    });
}

fn ring_alarms() {
    let mut alarms = ALARMS.lock().unwrap();
    loop {
        let now = Instant::now();
        match alarms.first_entry() {
            Some(alarm) if alarm.key().0 <= now => alarm.remove().unpark(),
            Some(alarm) => {
                let left = alarm.key().0 - now;
                alarms = NEW_EARLIEST.wait_timeout(alarms, left).unwrap().0;
            }
            None => alarms = NEW_EARLIEST.wait(alarms).unwrap(),
        }
    }
}
// ANCHOR_END: timer_thread
