//! std's locks, channels and parks, and the futex calls under them.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Barrier, Condvar, Mutex, Once, OnceLock, RwLock, mpsc};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use final_runtime as vt;
use libc::{FUTEX_CLOCK_REALTIME, FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_WAKE};

use crate::calls::{Outcome, outcome};
use crate::harness::{Flag, MOMENT, ordinary_only, parks, quiet, run_with};
use crate::waits::time_after;

/// Which side of a wait is an OS thread.
#[derive(Clone, Copy, PartialEq)]
enum Os {
    Neither,
    Waiter,
    Waker,
}

impl Os {
    /// Runs `f` on an OS thread if this is `side`, and otherwise on the caller.
    fn run_if(self, side: Self, f: impl FnOnce() + Send) {
        if self == side {
            thread::scope(|scope| drop(scope.spawn(f)));
        } else {
            f();
        }
    }

    fn waits(self, wait: impl FnOnce() + Send, wake: impl FnOnce() + Send) {
        parks(
            || self.run_if(Self::Waiter, wait),
            || self.run_if(Self::Waker, wake),
        );
    }

    /// `hold` takes a lock and calls its argument. `wait` needs the same lock.
    fn contends(self, hold: impl FnOnce(&dyn Fn()) + Send, wait: impl FnOnce() + Send) {
        let (is_held, may_release) = (Flag::default(), Flag::default());
        let inside = || {
            is_held.raise();
            may_release.wait();
        };
        vt::scope(|scope| {
            scope.spawn(|| self.run_if(Self::Waker, || hold(&inside)));
            is_held.wait();
            parks(|| self.run_if(Self::Waiter, wait), || may_release.raise());
        });
    }
}

fn in_each_direction(test: fn(Os)) {
    ordinary_only!();
    for os in [Os::Neither, Os::Waiter, Os::Waker] {
        run_with(quiet(1), move || test(os));
    }
}

fn holding<T>(_guard: T, inside: &dyn Fn()) {
    inside();
}

#[test]
fn a_mutex_parks() {
    in_each_direction(|os| {
        let mutex = Mutex::new(());
        os.contends(
            |inside| holding(mutex.lock(), inside),
            || drop(mutex.lock()),
        );
    });
}

#[test]
fn a_rwlock_parks_readers_and_writers() {
    in_each_direction(|os| {
        let lock = RwLock::new(());
        os.contends(|inside| holding(lock.write(), inside), || drop(lock.read()));
        os.contends(|inside| holding(lock.read(), inside), || drop(lock.write()));
        os.contends(
            |inside| holding(lock.write(), inside),
            || drop(lock.write()),
        );
    });
}

#[test]
fn a_once_parks() {
    in_each_direction(|os| {
        let once = Once::new();
        os.contends(
            |inside| once.call_once(inside),
            || once.call_once(|| panic!("it ran twice")),
        );
    });
}

#[test]
fn a_condvar_parks() {
    in_each_direction(|os| {
        for notify in [Condvar::notify_one, Condvar::notify_all] {
            let (is_set, changed) = (Mutex::new(false), Condvar::new());
            let wait = || drop(changed.wait_while(is_set.lock().unwrap(), |is_set| !*is_set));
            os.waits(wait, || {
                *is_set.lock().unwrap() = true;
                notify(&changed);
            });
        }
    });
}

#[test]
fn a_channel_parks_receivers_and_senders() {
    in_each_direction(|os| {
        let (sender, receiver) = mpsc::channel();
        os.waits(
            move || assert_eq!(receiver.recv(), Ok(7)),
            || sender.send(7).unwrap(),
        );
        let (sender, receiver) = mpsc::sync_channel(0);
        os.waits(
            || sender.send(8).unwrap(),
            move || assert_eq!(receiver.recv(), Ok(8)),
        );
    });
}

#[test]
fn park_parks() {
    in_each_direction(|os| {
        let (waiter, is_woken) = (OnceLock::new(), Flag::default());
        let wait = || {
            waiter.set(thread::current()).unwrap();
            while !is_woken.is_raised() {
                thread::park();
            }
        };
        os.waits(wait, || {
            let waiter = waiter.wait();
            is_woken.raise();
            waiter.unpark();
        });
    });
}

#[test]
fn a_barrier_parks() {
    in_each_direction(|os| {
        let barrier = Barrier::new(2);
        os.waits(|| _ = barrier.wait(), || _ = barrier.wait());
    });
}

/// A private futex call. `fourth` is the address of a timeout, or a count.
pub(crate) fn futex(
    word: &AtomicU32,
    operation: c_int,
    value: u32,
    fourth: usize,
    second: Option<&AtomicU32>,
    last: u32,
) -> Outcome<usize> {
    let (operation, second) = (
        operation | libc::FUTEX_PRIVATE_FLAG,
        second.map_or(ptr::null(), ptr::from_ref),
    );
    // SAFETY: the words are live, and the kernel or the library only reads a timeout.
    outcome(unsafe {
        libc::syscall(
            libc::SYS_futex,
            word,
            operation,
            value,
            fourth,
            second,
            last,
        )
    })
}

pub(crate) fn wait_while_zero(word: &AtomicU32) {
    while word.load(SeqCst) == 0 {
        let result = futex(word, FUTEX_WAIT, 0, 0, None, 0);
        assert!(matches!(result, Ok(0) | Err(libc::EAGAIN)), "{result:?}");
    }
}

pub(crate) fn set_and_wake(word: &AtomicU32) {
    word.store(1, SeqCst);
    futex(word, FUTEX_WAKE, i32::MAX as u32, 0, None, 0).unwrap();
}

#[test]
fn a_requeue_strands_nobody() {
    in_each_direction(|os| {
        for operation in [libc::FUTEX_REQUEUE, libc::FUTEX_CMP_REQUEUE] {
            let (from, to) = (AtomicU32::new(0), AtomicU32::new(0));
            os.waits(
                || wait_while_zero(&from),
                || {
                    from.store(1, SeqCst);
                    futex(&from, operation, 0, 9, Some(&to), 1).unwrap();
                    set_and_wake(&to);
                },
            );
        }
    });
}

#[test]
fn a_wake_op_changes_the_second_word_and_wakes_its_waiters() {
    in_each_direction(|os| {
        let (first, second) = (AtomicU32::new(0), AtomicU32::new(0));
        let set_if_zero = libc::FUTEX_OP(libc::FUTEX_OP_SET, 1, libc::FUTEX_OP_CMP_EQ, 0) as u32;
        os.waits(
            || wait_while_zero(&second),
            || {
                futex(
                    &first,
                    libc::FUTEX_WAKE_OP,
                    1,
                    1,
                    Some(&second),
                    set_if_zero,
                )
                .unwrap();
            },
        );
    });
}

on_one_carrier!(
    fn a_futex_times_out_on_each_clock_and_never_early() {
        let word = AtomicU32::new(0);
        for (operation, clock) in [
            (FUTEX_WAIT, None),
            (FUTEX_WAIT_BITSET, Some(libc::CLOCK_MONOTONIC)),
            (
                FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME,
                Some(libc::CLOCK_REALTIME),
            ),
        ] {
            let began = Instant::now();
            let time = time_after(clock, MOMENT);
            let address = ptr::from_ref(&time).expose_provenance();
            assert_eq!(
                futex(&word, operation, 0, address, None, !0),
                Err(libc::ETIMEDOUT)
            );
            assert!(began.elapsed() >= MOMENT);
        }
    }

    fn a_futex_refuses_what_the_kernel_refuses() {
        let word = AtomicU32::new(0);
        assert_eq!(futex(&word, FUTEX_WAIT, 1, 0, None, 0), Err(libc::EAGAIN));
        assert_eq!(
            futex(&word, FUTEX_WAIT_BITSET, 0, 0, None, 0),
            Err(libc::EINVAL)
        );
        assert_eq!(
            futex(&word, libc::FUTEX_CMP_REQUEUE, 1, 1, Some(&word), 5),
            Err(libc::EAGAIN)
        );
        let time = libc::timespec {
            tv_sec: 0,
            tv_nsec: -1,
        };
        let address = ptr::from_ref(&time).expose_provenance();
        assert_eq!(
            futex(&word, FUTEX_WAIT, 0, address, None, 0),
            Err(libc::EINVAL)
        );
    }

    fn a_wait_with_a_timeout_parks() {
        let (sender, receiver) = mpsc::channel();
        assert_eq!(
            receiver.recv_timeout(MOMENT),
            Err(mpsc::RecvTimeoutError::Timeout)
        );
        let long = Duration::from_secs(3600);
        parks(
            move || assert_eq!(receiver.recv_timeout(long), Ok(1)),
            || sender.send(1),
        );
    }

    fn no_deadline_ends_a_futex_wait() {
        let word = AtomicU32::new(0);
        parks(
            || vt::timeout(Duration::ZERO, || wait_while_zero(&word)),
            || set_and_wake(&word),
        );
    }
);
