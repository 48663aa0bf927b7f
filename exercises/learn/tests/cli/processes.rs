//! Nothing is left running.
//!
//! The answer starts a child, and both hold a socket that is connected to the
//! test. The test reads its end of file only when every holder is gone.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::course::{Course, ID, RIGHT};

fn start(course: &Course, then: &str) -> (Child, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    course.answer(&format!(
        r#"if let Ok(socket) = std::net::TcpStream::connect("{address}") {{
            let copy = std::os::fd::OwnedFd::from(socket.try_clone().unwrap());
            std::process::Command::new("sleep").arg("600").stdout(copy).spawn().unwrap();
            _ = std::io::Write::write(&mut &socket, b"!");
            std::mem::forget(socket);
        }}
        {then}"#
    ));
    let mut check = course.command(&["check", ID, "--test", "it_rounds_down"]);
    let grader = check.stdout(Stdio::null()).spawn().unwrap();
    let (mut socket, _) = listener.accept().unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    socket.read_exact(&mut [0]).unwrap();
    (grader, socket)
}

#[test]
fn a_passing_test_leaves_no_child() {
    let course = Course::new();
    let (mut grader, mut socket) = start(&course, RIGHT);
    assert!(grader.wait().unwrap().success());
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_test_dies_with_its_grader() {
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let course = Course::new();
        course.limit("idle_seconds = 3");
        let sleep = "std::thread::sleep(std::time::Duration::from_secs(600)); 0";
        let (mut grader, mut socket) = start(&course, sleep);
        // SAFETY: the call takes no pointers, and the child is not yet reaped.
        unsafe { libc::kill(grader.id() as libc::pid_t, signal) };
        assert!(!grader.wait().unwrap().success());
        assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    }
}
