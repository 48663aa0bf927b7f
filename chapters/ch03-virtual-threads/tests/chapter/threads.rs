//! How threads behave under any scheduler. `crate::run` may use several carriers.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use chapter_support::must_finish;

use crate::vt::state::State;
use crate::{run, vt};

/// Yields until all of `threads` are parked. Later chapters' tests use this too.
pub(crate) fn until_parked<'a, T: 'a>(
    threads: impl IntoIterator<Item = &'a vt::JoinHandle<T>> + Copy,
) {
    while threads.into_iter().any(|handle| handle.thread().state() != State::Parked) {
        vt::yield_now();
    }
}

#[test]
fn join_gives_the_value_or_the_panic() {
    run(|| {
        let (bad, good) = (vt::spawn(|| panic!("boom")), vt::spawn(|| 42));
        assert_eq!(bad.join().unwrap_err().downcast_ref(), Some(&"boom"));
        assert_eq!(good.join().unwrap(), 42);
    });
}

#[test]
#[should_panic(expected = "from the root")]
fn run_passes_the_roots_panic_on() {
    run(|| panic!("from the root"));
}

#[test]
#[should_panic(expected = "inside `run`")]
fn spawn_outside_run_says_so() {
    vt::spawn(|| ());
}

#[test]
fn run_waits_for_threads_that_nobody_joins() {
    static WOKEN: AtomicUsize = AtomicUsize::new(0);
    run(|| {
        for _ in 0..500 {
            vt::spawn(|| {
                vt::sleep(Duration::from_millis(5));
                WOKEN.fetch_add(1, SeqCst);
            });
        }
    });
    assert_eq!(WOKEN.load(SeqCst), 500);
}

#[test]
fn an_early_unpark_is_kept_across_a_yield_but_two_count_as_one() {
    run(|| {
        let (report, reports) = mpsc::channel();
        let waiter = vt::spawn(move || {
            vt::current().unpark();
            vt::current().unpark();
            vt::yield_now();
            for number in 1..=2 {
                vt::park();
                report.send(number).unwrap();
            }
        });
        until_parked([&waiter]);
        assert_eq!(Vec::from_iter(reports.try_iter()), [1]);
        waiter.thread().unpark();
        waiter.join().unwrap();
    });
}

#[test]
fn a_virtual_and_an_os_thread_wake_each_other() {
    fn play(ball: &AtomicUsize, side: usize, other: &vt::Thread) {
        for stroke in (side..1_000).step_by(2) {
            while ball.load(SeqCst) != stroke {
                vt::park();
            }
            ball.fetch_add(1, SeqCst);
            other.unpark();
        }
    }
    static BALL: AtomicUsize = AtomicUsize::new(0);
    run(|| {
        let (root, (introduce, partner)) = (vt::current(), vt::oneshot::channel());
        std::thread::spawn(move || {
            introduce.send(vt::current());
            play(&BALL, 0, &root);
        });
        let partner = partner.receive();
        assert!(vt::current().is_virtual() && !partner.is_virtual());
        play(&BALL, 1, &partner);
    });
    assert_eq!(BALL.load(SeqCst), 1_000);
}

#[test]
fn sleep_outlasts_an_unpark() {
    run(|| {
        let start = Instant::now();
        vt::current().unpark();
        vt::sleep(Duration::from_millis(30));
        assert!(start.elapsed() >= Duration::from_millis(30));
    });
}

#[test]
fn a_long_timeout_delays_neither_a_short_one_nor_an_unpark() {
    for timeout in [Duration::from_secs(3600), Duration::MAX] {
        run(move || {
            let waiter = vt::spawn(move || vt::park_timeout(timeout));
            until_parked([&waiter]);
            vt::sleep(Duration::from_millis(1));
            // The timer thread has now seen the long timeout, and is waiting for it.
            vt::sleep(Duration::from_millis(1));
            assert_eq!(waiter.thread().state(), State::Parked);
            waiter.thread().unpark();
        });
    }
}

#[test]
fn a_thread_that_waits_while_unwinding_does_not_infect_its_neighbour() {
    struct Slow(Arc<AtomicBool>);
    impl Drop for Slow {
        fn drop(&mut self) {
            vt::yield_now();
            vt::sleep(Duration::from_millis(10));
            self.0.store(true, SeqCst);
        }
    }
    must_finish(|| {
        vt::run(|| {
            let dropped = Arc::new(AtomicBool::new(false));
            let slow = Slow(Arc::clone(&dropped));
            vt::spawn(move || {
                let _slow = slow;
                panic!("boom");
            });
            while !dropped.load(SeqCst) {
                assert!(!std::thread::panicking());
                vt::yield_now();
            }
        });
    });
}
