//! Sleeps, waits for processes and OS threads, and the calls that go to the compensator pool.

use std::fs::File;
use std::net::{SocketAddr, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use final_runtime as vt;
use libc::{CLOCK_MONOTONIC, CLOCK_REALTIME, TIMER_ABSTIME};

use crate::calls::errno_of;
use crate::harness::{Flag, MOMENT, ordinary_only, parks, run_on, scratch, wait_until};

/// What `clock` will read after `duration`. With no clock it is the duration itself.
pub(crate) fn time_after(clock: Option<libc::clockid_t>, duration: Duration) -> libc::timespec {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    if let Some(clock) = clock {
        // SAFETY: the pointer is to a live local.
        assert_eq!(unsafe { libc::clock_gettime(clock, &mut now) }, 0);
    }
    let time = Duration::new(now.tv_sec as u64, now.tv_nsec as u32) + duration;
    libc::timespec {
        tv_sec: time.as_secs() as i64,
        tv_nsec: time.subsec_nanos().into(),
    }
}

/// Repeats `call` until a neighbour has run, which it can only do if the call leaves the carrier.
pub(crate) fn lets_a_neighbour_run(call: impl Fn()) {
    let neighbour = vt::spawn(|| ());
    while !neighbour.is_finished() {
        call();
    }
}

/// Each sleeps for a moment, and gives its status.
// SAFETY: each pointer is null or to a temporary that outlives the call.
const SLEEPS: [fn() -> i32; 6] = unsafe {
    [
        || libc::usleep(MOMENT.as_micros() as u32),
        || libc::nanosleep(&time_after(None, MOMENT), ptr::null_mut()),
        || libc::poll(ptr::null_mut(), 0, MOMENT.as_millis() as i32),
        || {
            libc::clock_nanosleep(
                CLOCK_MONOTONIC,
                0,
                &time_after(None, MOMENT),
                ptr::null_mut(),
            )
        },
        || {
            libc::clock_nanosleep(
                CLOCK_MONOTONIC,
                TIMER_ABSTIME,
                &time_after(Some(CLOCK_MONOTONIC), MOMENT),
                ptr::null_mut(),
            )
        },
        || {
            libc::clock_nanosleep(
                CLOCK_REALTIME,
                TIMER_ABSTIME,
                &time_after(Some(CLOCK_REALTIME), MOMENT),
                ptr::null_mut(),
            )
        },
    ]
};

on_one_carrier!(
    fn each_sleep_parks_and_no_deadline_shortens_it() {
        for sleep in SLEEPS {
            lets_a_neighbour_run(|| {
                let began = Instant::now();
                assert_eq!(vt::timeout(Duration::ZERO, sleep), 0);
                assert!(began.elapsed() >= MOMENT);
            });
        }
        lets_a_neighbour_run(|| thread::sleep(MOMENT));
        // SAFETY: the call takes no pointer.
        lets_a_neighbour_run(|| assert_eq!(unsafe { libc::sleep(0) }, 0));
    }

    fn sched_yield_yields() {
        lets_a_neighbour_run(thread::yield_now);
    }

    fn each_wait_for_a_child_parks_and_no_deadline_ends_it() {
        // SAFETY: each pointer is null or to a live local, and zero is a value of a `siginfo_t`.
        let waits: [fn(i32) -> i32; 4] = unsafe {
            [
                |pid| libc::waitpid(pid, ptr::null_mut(), 0),
                |pid| libc::waitpid(-pid, ptr::null_mut(), libc::WUNTRACED),
                |pid| libc::wait4(pid, ptr::null_mut(), 0, ptr::null_mut()),
                |pid| {
                    let mut info = mem::zeroed();
                    assert_eq!(
                        libc::waitid(libc::P_PID, pid as u32, &mut info, libc::WEXITED),
                        0
                    );
                    info.si_pid()
                },
            ]
        };
        for wait in waits {
            let mut command = Command::new("cat");
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
            let (pid, input) = (child.id() as i32, child.stdin.take());
            // Under qemu, `spawn` can return before the child has entered its group.
            // SAFETY: the call takes no pointer.
            wait_until(|| unsafe { libc::getpgid(pid) } == pid);
            parks(
                || assert_eq!(vt::timeout(Duration::ZERO, || wait(pid)), pid),
                || drop(input),
            );
            assert_eq!(errno_of(child.wait()), libc::ECHILD);
        }
    }

    fn collecting_a_childs_output_parks() {
        let (reader, writer) = std::io::pipe().unwrap();
        let run = || {
            Command::new("sh")
                .args(["-c", "cat; echo done"])
                .stdin(reader)
                .output()
        };
        parks(
            || assert_eq!(run().unwrap().stdout, b"done\n"),
            || drop(writer),
        );
    }

    fn joining_an_os_thread_parks() {
        let may_end = Flag::default();
        let signal = may_end.clone();
        let os_thread = thread::spawn(move || {
            signal.wait();
            vt::is_virtual()
        });
        parks(|| assert!(!os_thread.join().unwrap()), || may_end.raise());
    }

    fn flock_parks() {
        let folder = scratch();
        let [first, second] = [(); 2].map(|()| File::create(folder.path().join("lock")).unwrap());
        // SAFETY: the call takes no pointer.
        let flock = |file: &File, how| assert_eq!(unsafe { libc::flock(file.as_raw_fd(), how) }, 0);
        flock(&first, libc::LOCK_EX);
        parks(
            || flock(&second, libc::LOCK_SH),
            || flock(&first, libc::LOCK_UN),
        );
    }
);

#[test]
fn lookups_and_syncs_go_to_the_pool_and_bring_their_errors_back() {
    ordinary_only!();
    let calls: [fn(); 4] = [
        || tempfile::tempfile().unwrap().sync_all().unwrap(),
        || tempfile::tempfile().unwrap().sync_data().unwrap(),
        || {
            assert_eq!(
                errno_of(File::open("/dev/null").unwrap().sync_all()),
                libc::EINVAL
            )
        },
        // std does not read this short form itself, and libc needs no name server for it.
        || {
            assert_eq!(
                ("127.1", 1).to_socket_addrs().unwrap().next(),
                Some(SocketAddr::from(([127, 0, 0, 1], 1)))
            )
        },
    ];
    for call in calls {
        run_on(1, move || {
            call();
            assert_eq!(vt::metrics().compensators, 1);
        });
    }
}
