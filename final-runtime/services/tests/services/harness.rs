//! Starting the programs, and checking how they end.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

/// Longer than anything takes that works.
pub(crate) const BACKSTOP: Duration = Duration::from_secs(120);
/// A `--deadline` that no test reaches.
pub(crate) const NO_HURRY: [&str; 2] = ["--deadline", "120000"];

/// Says that the calling test is skipped. With `CI` set, that is a failure.
pub(crate) fn skip(reason: &str) {
    assert!(env::var_os("CI").is_none(), "{reason}");
    let test = thread::current().name().unwrap_or("a test").to_owned();
    // The test harness would swallow an `eprintln!`.
    let notice = format!("SKIPPED {test}: {reason}\n");
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
}

/// Whether the calling test must be skipped, because one of these is not installed.
pub(crate) fn lacks(programs: &[&str]) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_installed = |name| env::split_paths(&path).any(|folder| folder.join(name).is_file());
    let missing = programs.iter().find(|&name| !is_installed(name));
    missing
        .inspect(|name| skip(&format!("{name} is not installed")))
        .is_some()
}

/// One of the programs, with one carrier, which any call that failed to park would hold.
///
/// Several carriers also meet at the allocator's locks, and at std's lock for backtraces.
/// If a loaded machine suspends the holder, the other is pinned through no fault of ours.
pub(crate) fn program(path: &str) -> Command {
    let mut program = Command::new(path);
    program.env("VT_PARALLELISM", "1");
    program.env("RUST_LIB_BACKTRACE", "0");
    // A debug build's TLS handshake must fit the default stack.
    program.env_remove("VT_STACK_SIZE");
    program
}

/// Fails if the log has a pinned event that the program is to blame for.
///
/// An overloaded machine can hold any line for 20 ms, in a page fault or behind a lock
/// whose holder it has suspended. It does not make a carrier wait for a peer. A std lock
/// held across a park is not missed: on one carrier, it hangs the test.
#[track_caller]
pub(crate) fn assert_nothing_blocked(log: &str) {
    const CALLS: [&str; 9] = [
        "read", "recv", "write", "send", "accept", "connect", "poll", "ppoll", "wait",
    ];
    let waited_in = |call| log.contains(&format!("blocked in the system call {call}"));
    assert!(log.contains("pinned events: "), "{log}");
    assert!(!CALLS.into_iter().any(waited_in), "{log}");
    assert!(!log.contains("parked inside"), "{log}");
}

#[test]
#[should_panic = "recvfrom"]
fn a_wait_for_a_peer_is_blamed_on_the_program() {
    let cause = final_runtime::diagnostics::Cause::SystemCall {
        name: Some("recvfrom"),
    };
    assert_nothing_blocked(&format!("{cause}\npinned events: 1"));
}

/// A program that is listening. It is killed if the test fails.
pub(crate) struct Service {
    process: Child,
    log: Receiver<String>,
    /// The lines that have been taken from `log`.
    transcript: RefCell<String>,
    pub(crate) address: String,
}

impl Service {
    pub(crate) fn start(program: &mut Command) -> Self {
        let program = program.args(["--listen", "127.0.0.1:0"]);
        let mut process = program.stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let (sender, log) = mpsc::channel();
        thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                eprintln!("{line}");
                let _ = sender.send(line);
            }
        });
        let mut service = Self {
            process,
            log,
            transcript: RefCell::default(),
            address: String::new(),
        };
        service.address = service.wait_for("listening on ");
        service
    }

    /// Waits for a line of the log that has this start, and gives the rest of it.
    pub(crate) fn wait_for(&self, start: &str) -> String {
        loop {
            let line = self.log.recv_timeout(BACKSTOP).expect(start);
            *self.transcript.borrow_mut() += &format!("{line}\n");
            if let Some(rest) = line.strip_prefix(start) {
                return rest.to_owned();
            }
        }
    }

    pub(crate) fn connect(&self) -> TcpStream {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(BACKSTOP)).unwrap();
        socket.set_nodelay(true).unwrap();
        socket
    }

    pub(crate) fn terminate(&self) {
        // The shell's own `kill`: the program of that name is not on every system.
        let kill = format!("kill -TERM {}", self.process.id());
        stdout_of(Command::new("sh").args(["-c", &kill]));
        self.wait_for("no longer listening");
    }

    /// Waits for a clean exit, from a run in which no call failed to park.
    pub(crate) fn expect_clean_exit(mut self) {
        self.wait_for("pinned events: ");
        assert_nothing_blocked(&self.transcript.borrow());
        let end = self.log.recv_timeout(BACKSTOP);
        assert_eq!(end, Err(RecvTimeoutError::Disconnected));
        assert!(self.process.wait().unwrap().success());
    }

    pub(crate) fn stop(self) {
        self.terminate();
        self.expect_clean_exit();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// curl, deaf to the user's settings. It prints each body and then its status.
pub(crate) fn curl() -> Command {
    let mut curl = Command::new("curl");
    curl.args(["--disable", "--no-progress-meter", "--noproxy", "*"]);
    curl.args(["--max-time", "120", "--write-out", "%{http_code}\n"]);
    curl
}

pub(crate) fn output_of(command: &mut Command) -> Output {
    let output = command.output();
    output.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
}

#[track_caller]
pub(crate) fn stdout_of(command: &mut Command) -> String {
    let output = output_of(command);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// What a command that must fail says about it.
#[track_caller]
pub(crate) fn complaint_of(command: &mut Command) -> String {
    let output = output_of(command);
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}
