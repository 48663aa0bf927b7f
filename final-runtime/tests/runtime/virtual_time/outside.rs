//! Waits for things outside a run.

use std::io::Read;
#[cfg(intercept)]
use std::os::fd::{AsRawFd, OwnedFd};

use final_runtime as vt;

use super::{DAY, failure};
#[cfg(intercept)]
use crate::harness::*;

#[track_caller]
fn assert_waited_outside(report: &str, what: &str) {
    for part in ["seed 42", "waited for something outside the run", what] {
        assert!(report.contains(part), "{report}");
    }
}

/// It ends when its input is closed.
fn cat() -> std::process::Child {
    use std::process::{Command, Stdio};
    let mut command = Command::new("cat");
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.spawn().unwrap()
}

#[test]
fn a_wait_for_a_child_process_fails() {
    let mut child = cat();
    let _input = child.stdin.take();
    let report = failure(move || drop(vt::process::Child::from(child).wait()));
    assert_waited_outside(&report, "a child process");
}

#[cfg(target_os = "linux")]
#[test]
fn a_wait_for_the_output_of_a_child_process_fails() {
    let mut child = cat();
    let _input = child.stdin.take();
    let report = failure(move || {
        let mut output = vt::process::Child::from(child).stdout.take().unwrap();
        drop(vt::timeout(DAY, || output.read(&mut [0])));
    });
    assert_waited_outside(&report, "a pipe to another process");
}

#[test]
fn a_wait_for_a_server_outside_fails_although_it_has_a_timeout() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let report = failure(move || {
        let mut stream = vt::net::TcpStream::connect(address).unwrap();
        drop(vt::timeout(DAY, || stream.read(&mut [0])));
    });
    assert_waited_outside(&report, &address.to_string());
}

#[test]
fn each_descriptor_of_a_select_is_checked() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let report = failure(move || {
        let (own, _writer) = vt::io::pipe().unwrap();
        let stream = vt::net::TcpStream::connect(address).unwrap();
        vt::select! { readable(own) -> _ => {}, readable(stream) -> _ => {}, timeout(DAY) => {} }
    });
    assert_waited_outside(&report, &address.to_string());
}

/// Waits for a day, or until one of the descriptors is readable. Gives how many are.
#[cfg(intercept)]
fn poll(descriptors: &[&dyn AsRawFd]) -> i32 {
    let mut requests = Vec::from_iter(descriptors.iter().map(|fd| libc::pollfd {
        fd: fd.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    }));
    let (count, millis) = (requests.len() as libc::nfds_t, DAY.as_millis() as i32);
    // SAFETY: the vector has that length.
    unsafe { libc::poll(requests.as_mut_ptr(), count, millis) }
}

#[cfg(intercept)]
#[test]
fn each_descriptor_of_a_poll_is_checked() {
    ordinary_only!();
    let poll_among_own = |outside: OwnedFd, place: usize| {
        failure(move || {
            let pipes = [(); 11].map(|()| std::io::pipe().unwrap());
            let mut all = Vec::from_iter(pipes.iter().map(|pipe| &pipe.0 as &dyn AsRawFd));
            all.insert(place, &outside);
            poll(&all);
        })
    };
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    for place in [0, 1, 11] {
        let stream = std::net::TcpStream::connect(address).unwrap();
        assert_waited_outside(&poll_among_own(stream.into(), place), &address.to_string());

        let mut child = cat();
        let report = poll_among_own(child.stdout.take().unwrap().into(), place);
        assert_waited_outside(&report, "a pipe to another process");
        child.wait().unwrap();
    }
}

#[cfg(intercept)]
#[test]
fn a_poll_of_the_runs_own_descriptors_does_not_fail() {
    ordinary_only!();
    super::simulate(42, || {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let (near, _far) = std::os::unix::net::UnixStream::pair().unwrap();
        assert_eq!(poll(&[&near, &reader]), 0);
        vt::scope(|scope| {
            scope.spawn(|| {
                vt::sleep(DAY / 2);
                std::io::Write::write_all(&mut writer, b"x").unwrap();
            });
            assert_eq!(poll(&[&near, &reader]), 1);
        });
    });
}

#[test]
fn a_wake_from_an_os_thread_fails() {
    let report = failure(|| {
        let (sender, receiver) = vt::sync::mpsc::channel();
        let waiter = vt::spawn(move || receiver.recv());
        vt::sleep(DAY);
        vt::pin(|| std::thread::spawn(move || sender.send(())).join().unwrap()).unwrap();
        waiter.join().unwrap().unwrap();
    });
    assert_waited_outside(&report, "an OS thread");
}

#[cfg(intercept)]
#[test]
fn the_waits_of_std_fail_in_the_same_way() {
    ordinary_only!();
    let mut child = cat();
    let _input = child.stdin.take();
    assert_waited_outside(&failure(move || drop(child.wait())), "a child process");

    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let report = failure(move || {
        let mut stream = std::net::TcpStream::connect(address).unwrap();
        drop(stream.read(&mut [0]));
    });
    assert_waited_outside(&report, &address.to_string());

    let (_sender, receiver) = std::sync::mpsc::channel::<()>();
    let report = failure(move || drop(std::thread::spawn(move || receiver.recv()).join()));
    assert_waited_outside(&report, "the end of an OS thread");

    let report = failure(|| {
        let (sender, receiver) = std::sync::mpsc::channel();
        let waiter = vt::spawn(move || receiver.recv());
        vt::sleep(DAY);
        vt::pin(|| std::thread::spawn(move || sender.send(())).join().unwrap()).unwrap();
        waiter.join().unwrap().unwrap();
    });
    assert_waited_outside(&report, "has woken it");
}

#[cfg(intercept)]
#[test]
fn a_wait_for_a_sender_outside_is_a_deadlock_that_names_that_cause() {
    ordinary_only!();
    let (_sender, receiver) = std::sync::mpsc::channel::<()>();
    let report = failure(move || receiver.recv().unwrap());
    for part in ["deadlock", "outside the run"] {
        assert!(report.contains(part), "{report}");
    }
}

#[cfg(intercept)]
#[test]
fn a_pinned_park_of_std_waits_for_an_os_thread_or_takes_the_permit() {
    ordinary_only!();
    super::simulate(1, || {
        let work = || std::thread::sleep(4 * MOMENT);
        vt::pin(|| std::thread::scope(|scope| drop(scope.spawn(work))));
        vt::current().unpark();
        vt::pin(std::thread::park);
    });
}

/// The lock stands for the one under which std prints a backtrace.
#[cfg(intercept)]
#[test]
fn a_panic_waits_for_a_hook_that_is_slow_in_another_test() {
    static PRINTING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    ordinary_only!();
    in_process(&[], || {
        let (has_begun, held) = (Flag::default(), PRINTING.lock().unwrap());
        let (flag, previous) = (has_begun.clone(), std::panic::take_hook());
        std::panic::set_hook(Box::new(move |info| {
            flag.raise();
            drop(PRINTING.lock());
            previous(info);
        }));
        let caught = || std::panic::catch_unwind(|| panic!("caught")).is_err();
        let test = std::thread::spawn(move || vt::test::run(1, caught));
        has_begun.wait();
        std::thread::sleep(std::time::Duration::from_millis(400));
        drop(held);
        assert!(test.join().unwrap());
    })
    .succeeded();
}
