//! std's clocks, sleeps and timeouts inside a run.

use std::sync::{Condvar, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use final_runtime as vt;

use super::{DAY, SECOND, simulate, take_real_time};
use crate::harness::*;
use crate::kind::Kind::Compact;

#[test]
fn both_instants_agree_and_the_wall_clock_moves_with_them() {
    ordinary_only!();
    let (real, real_wall) = (Instant::now(), SystemTime::now());
    simulate(1, move || {
        let (start, wall) = (Instant::now(), SystemTime::now());
        assert!(start >= real && start - real < AGES);
        assert!(wall.duration_since(real_wall - AGES).unwrap() < 2 * AGES);
        take_real_time(MOMENT);
        assert_eq!(start, vt::time::Instant::now().into());
        thread::sleep(DAY);
        assert_eq!(Instant::now(), vt::time::Instant::now().into());
        assert_eq!((start.elapsed(), wall.elapsed().unwrap()), (DAY, DAY));
    });
    assert!(real.elapsed() < AGES);
}

/// It takes four days.
fn time_out_in_every_way() {
    let start = Instant::now();
    thread::sleep(DAY);
    thread::park_timeout(DAY);
    let (_sender, receiver) = mpsc::channel::<()>();
    receiver.recv_timeout(DAY).unwrap_err();
    let (lock, changed) = (Mutex::new(()), Condvar::new());
    let waited = changed.wait_timeout(lock.lock().unwrap(), DAY);
    assert!(waited.unwrap().1.timed_out());
    assert_eq!(start.elapsed(), 4 * DAY);
}

#[test]
fn timeouts_are_exact_and_overlap() {
    ordinary_only!();
    simulate(1, || {
        let start = Instant::now();
        let adopted = vt::adopt(|| thread::spawn(time_out_in_every_way));
        join_all([(); 3].map(|()| vt::spawn(time_out_in_every_way)));
        adopted.join().unwrap();
        assert_eq!(start.elapsed(), 4 * DAY);
    });
}

#[test]
fn a_loop_that_waits_until_its_deadline_is_past_ends_a_nanosecond_late() {
    ordinary_only!();
    simulate(1, || {
        let (start, lock, changed) = (Instant::now(), Mutex::new(()), Condvar::new());
        let waited = changed.wait_timeout_while(lock.lock().unwrap(), DAY, |()| true);
        assert!(waited.unwrap().1.timed_out());
        assert_eq!(start.elapsed(), DAY + Duration::from_nanos(1));
    });
}

#[test]
fn a_thread_that_cannot_park_moves_the_clock() {
    ordinary_only!();
    simulate(1, || {
        let start = Instant::now();
        vt::pin(time_out_in_every_way);
        Compact.spawn(time_out_in_every_way).join().unwrap();
        assert_eq!(start.elapsed(), 8 * DAY);
    });
}

#[test]
fn the_runtime_keeps_its_own_clock_real() {
    ordinary_only!();
    let dump = simulate(1, || {
        thread::sleep(DAY);
        vt::spawn(vt::dump).join().unwrap()
    });
    assert_eq!(dump.threads.len(), 2);
    assert!(dump.threads.iter().all(|thread| thread.age < AGES));
}

#[test]
fn a_static_lock_can_be_held_across_a_sleep() {
    ordinary_only!();
    static LOCK: Mutex<()> = Mutex::new(());
    simulate(1, || {
        let start = Instant::now();
        let hold = || {
            let _held = LOCK.lock().unwrap();
            thread::sleep(SECOND);
        };
        join_all([hold; 3].map(vt::spawn));
        assert_eq!(start.elapsed(), 3 * SECOND);
    });
}
