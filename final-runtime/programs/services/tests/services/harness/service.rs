//! A server, from its first line of log to its exit.

use std::cell::RefCell;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::{assert_nothing_blocked, stdout_of};

/// Longer than anything takes that works.
const BACKSTOP: Duration = Duration::from_secs(120);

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
