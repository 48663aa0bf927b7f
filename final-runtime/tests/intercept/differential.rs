//! Random sequences of calls give the same on virtual threads as the kernel gives on OS threads.
//!
//! A call that would wait for ever gets a neighbour that ends the wait. Before each call, all that
//! was written has arrived. So no outcome depends on timing.

use std::fmt::Debug;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use fastrand::Rng;
use final_runtime as vt;
use libc::{MSG_DONTWAIT, MSG_PEEK, MSG_WAITALL};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::OFlags;
use socket2::{SockAddr, SockRef, Socket, Type};

use crate::calls::{
    Form, Kind, Poller, flags_of, read_exactly, replace_unseen, set_timeout_unseen,
};
use crate::harness::{noise, quiet, run_with, wait_until, with_deadline};

const SEEDS: u64 = 12;
/// From this seed on, descriptors are changed and replaced with raw system calls. Those come last,
/// because the first wrong hint turns all hints off for the process.
const FIRST_RAW_SEED: u64 = 6;
const STEPS: usize = 60;
const SHORT: Duration = Duration::from_millis(1);

/// Makes `call` while a thread of the caller's kind runs `neighbour`, a little later.
fn beside<T>(neighbour: impl FnOnce() + Send, call: impl FnOnce() -> T) -> T {
    let later = || {
        std::thread::sleep(SHORT);
        neighbour();
    };
    if vt::is_virtual() {
        vt::scope(|scope| (scope.spawn(later), call()).1)
    } else {
        std::thread::scope(|scope| (scope.spawn(later), call()).1)
    }
}

fn has_events(fd: &OwnedFd) -> bool {
    let requests = &mut [PollFd::new(fd, PollFlags::IN)];
    rustix::event::poll(requests, Some(&Timespec::default())) == Ok(1)
}

fn is_blocking(fd: &OwnedFd) -> bool {
    !flags_of(fd).contains(OFlags::NONBLOCK)
}

struct Sequence {
    kind: Kind,
    random: Rng,
    reader: OwnedFd,
    writer: OwnedFd,
    /// The bytes of a stream, or the messages of anything else, that have not been read.
    unread: usize,
    has_timeout: bool,
    is_raw: bool,
    log: Vec<String>,
}

impl Sequence {
    fn run(kind: Kind, seed: u64) -> Vec<String> {
        let (reader, writer) = kind.pair();
        let random = Rng::with_seed(seed);
        let mut sequence = Self {
            kind,
            random,
            reader,
            writer,
            unread: 0,
            has_timeout: false,
            is_raw: seed >= FIRST_RAW_SEED,
            log: Vec::new(),
        };
        for _ in 0..STEPS {
            sequence.step();
        }
        sequence.end()
    }

    fn note(&mut self, what: impl Debug) {
        let flags = (flags_of(&self.reader), flags_of(&self.writer));
        self.log.push(format!("{what:?}, then {flags:?}"));
    }

    fn step(&mut self) {
        wait_until(|| {
            if self.kind.is_stream() {
                rustix::io::ioctl_fionread(&self.reader) == Ok(self.unread as u64)
            } else {
                has_events(&self.reader) == (self.unread > 0)
            }
        });
        match self.random.u8(..22) {
            0..8 => self.read(),
            8..13 => self.write(),
            13..16 => self.poll(),
            16 => self.overfill(),
            17 => self.misuse(),
            18 => self.reopen(),
            _ => self.change_mode(),
        }
    }

    /// Bytes for one write. For an eventfd they are a small number.
    fn bytes(&mut self, len: usize) -> Vec<u8> {
        if self.kind == Kind::Eventfd {
            return self.random.u64(1..100).to_ne_bytes().to_vec();
        }
        (0..len).map(|_| self.random.u8(..)).collect()
    }

    fn count_written(&mut self, len: usize) {
        self.unread += if self.kind.is_stream() { len } else { 1 };
    }

    /// Makes `call` while a neighbour writes `len` bytes.
    fn supplied<T>(&mut self, len: usize, call: impl FnOnce(&OwnedFd) -> T) -> T {
        let bytes = self.bytes(len);
        self.count_written(len);
        let write = || assert_eq!(Form::Plain.write(&self.writer, &bytes), Ok(bytes.len()));
        beside(write, || call(&self.reader))
    }

    fn read(&mut self) {
        let flags = self
            .random
            .choice([0, 0, MSG_PEEK, MSG_WAITALL, MSG_DONTWAIT])
            .unwrap();
        let form = self.random.choice(Form::reads(flags)).unwrap();
        let flags = form.flags().unwrap_or(0);
        let least = usize::from(self.unread == 0 || !self.kind.is_stream());
        let most = self.random.choice([10, 900]).unwrap();
        let len = self.random.usize(least..most);
        let needed = if flags == MSG_WAITALL && self.kind.is_stream() {
            len
        } else {
            least
        };
        let waits = is_blocking(&self.reader) && !self.has_timeout && flags != MSG_DONTWAIT;
        let result = if waits && self.unread < needed {
            // The bytes come in one piece, so one byte is all that a short read can be sure of.
            self.supplied(needed - self.unread, |reader| form.read(reader, len))
        } else {
            form.read(&self.reader, len)
        };
        if let Some(bytes) = result.as_ref().ok().filter(|_| flags != MSG_PEEK) {
            self.unread -= match self.kind {
                Kind::Eventfd => self.unread,
                kind if kind.is_stream() => bytes.len(),
                _ => 1,
            };
        }
        self.note(("read", form, len, result));
    }

    /// It leaves room in the smallest buffer, which is a terminal's.
    fn write(&mut self) {
        if self.unread > if self.kind.is_stream() { 2000 } else { 0 } {
            return self.read();
        }
        let flags = self.random.choice([0, MSG_DONTWAIT]).unwrap();
        let form = self.random.choice(Form::writes(flags)).unwrap();
        let len = self.random.usize(usize::from(!self.kind.is_stream())..600);
        let bytes = self.bytes(len);
        let result = form.write(&self.writer, &bytes);
        if let Ok(len) = result {
            self.count_written(len);
        }
        self.note(("write", form, len, result));
    }

    fn poll(&mut self) {
        let poller = self.random.choice(Poller::ALL).unwrap();
        let millis = self.random.i32(-1..=1);
        let result = if millis < 0 && self.unread == 0 {
            self.supplied(1, |reader| poller.wait(reader, millis))
        } else {
            poller.wait(&self.reader, millis)
        };
        self.note((poller, millis, result));
    }

    /// One blocking write of more than the buffers hold.
    fn overfill(&mut self) {
        let can_wait = is_blocking(&self.reader) && is_blocking(&self.writer) && !self.has_timeout;
        if !self.kind.is_stream() || !can_wait {
            return;
        }
        let forms = if self.kind.is_socket() { 5 } else { 2 };
        let form = Form::writes(0)[self.random.usize(..forms)];
        let bytes = noise(self.random.usize(300_000..400_000));
        let unread = std::mem::take(&mut self.unread);
        let drain = || assert!(read_exactly(&self.reader, unread + bytes.len())[unread..] == bytes);
        let result = beside(drain, || form.write(&self.writer, &bytes));
        self.note(("overfill", form, result));
    }

    /// Calls that the descriptor is not for.
    fn misuse(&mut self) {
        let errno = |error: std::io::Error| error.raw_os_error();
        let accepted = SockRef::from(&self.reader).accept().map(drop);
        self.note(("accept", accepted.map_err(errno)));
        if matches!(self.kind, Kind::Pipe | Kind::Fifo) {
            self.note(Form::Plain.read(&self.writer, 1));
            self.note(Form::Plain.write(&self.reader, b"x"));
        }
        if matches!(self.kind, Kind::Tcp | Kind::Udp) {
            let socket = SockRef::from(&self.writer);
            let connected = socket.connect(&socket.peer_addr().unwrap());
            self.note(("connect", connected.map_err(errno)));
        }
    }

    /// Closes both files, and gives their numbers to a new pair.
    fn reopen(&mut self) {
        let (reader, writer) = self.kind.pair();
        for (number, file) in [(&self.reader, reader), (&self.writer, writer)] {
            if self.is_raw {
                replace_unseen(number, &file);
            } else {
                // SAFETY: the number stays open, and keeps its owner.
                let status =
                    unsafe { libc::dup3(file.as_raw_fd(), number.as_raw_fd(), libc::O_CLOEXEC) };
                assert_eq!(status, number.as_raw_fd());
            }
        }
        (self.unread, self.has_timeout) = (0, false);
    }

    /// It makes the change through a duplicate, which shares the settings.
    fn change_mode(&mut self) {
        let (is_on, choice) = (self.random.u8(..3) == 0, self.random.u8(..3));
        let fd = if choice == 1 {
            &self.writer
        } else {
            &self.reader
        };
        let (fd, timeout) = (&fd.try_clone().unwrap(), is_on.then_some(SHORT));
        if choice == 0 && self.kind.is_socket() {
            self.has_timeout = is_on;
            if self.is_raw {
                set_timeout_unseen(fd, timeout);
            } else {
                SockRef::from(fd).set_read_timeout(timeout).unwrap();
            }
        } else if self.is_raw {
            rustix::io::ioctl_fionbio(fd, is_on).unwrap();
        } else {
            // It calls `fcntl`, which works on any descriptor.
            SockRef::from(fd).set_nonblocking(is_on).unwrap();
        }
    }

    /// Reads what is left, and then the end of the input.
    fn end(mut self) -> Vec<String> {
        if self.kind == Kind::Eventfd {
            return self.log;
        }
        while self.unread > 0 {
            wait_until(|| has_events(&self.reader));
            let len = Form::Plain.read(&self.reader, 4096).unwrap().len();
            self.unread -= if self.kind.is_stream() { len } else { 1 };
        }
        if self.kind.is_stream() {
            drop(self.writer);
        } else {
            SockRef::from(&self.reader)
                .shutdown(std::net::Shutdown::Read)
                .unwrap();
        }
        wait_until(|| has_events(&self.reader));
        let reads = Vec::from_iter(Form::reads(0).iter().map(|form| form.read(&self.reader, 9)));
        let polls = Poller::ALL.map(|poller| poller.wait(&self.reader, -1));
        self.log.push(format!("at the end: {reads:?} {polls:?}"));
        self.log
    }
}

fn compare(kind: Kind) {
    for seed in 0..SEEDS {
        let expected = with_deadline(move || Sequence::run(kind, seed));
        let carriers = if seed % 3 == 0 { 3 } else { 1 };
        let found = run_with(quiet(carriers), move || Sequence::run(kind, seed));
        for (step, (found, expected)) in found.iter().zip(&expected).enumerate() {
            assert_eq!(found, expected, "seed {seed}, step {step}");
        }
        assert_eq!(found.len(), expected.len(), "seed {seed}");
    }
}

macro_rules! compare {
    ($($name:ident: $kind:ident),*) => {$(
        #[test]
        fn $name() {
            compare(Kind::$kind);
        }
    )*};
}

compare! {
    tcp: Tcp, udp: Udp, unix_stream: UnixStream, unix_datagram: UnixDatagram,
    pipe: Pipe, fifo: Fifo, eventfd: Eventfd, terminal: Terminal
}

/// Connects to a new socket at `address` before and after it listens, and accepts there.
fn handshake(address: &SockAddr, is_nonblocking: bool, timeout: Option<Duration>) -> String {
    let errno = |error: std::io::Error| error.raw_os_error();
    let new = || Socket::new(address.domain(), Type::STREAM, None).unwrap();
    let (listener, client) = (new(), new());
    listener.bind(address).unwrap();
    let address = listener.local_addr().unwrap();
    let refused = new().connect(&address).map_err(errno);
    listener.listen(1).unwrap();
    listener.set_nonblocking(is_nonblocking).unwrap();
    listener.set_read_timeout(timeout).unwrap();

    let listener = OwnedFd::from(listener);
    let accept = || SockRef::from(&listener).accept().map_err(errno);
    let connect = || client.connect(&address).unwrap();
    let early = (is_nonblocking || timeout.is_some()).then(|| accept().map(drop));
    let accepted = if early.is_some() {
        connect();
        wait_until(|| has_events(&listener));
        accept()
    } else {
        beside(connect, accept)
    };
    let (server, peer) = accepted.unwrap();
    assert_eq!(peer.as_socket(), client.local_addr().unwrap().as_socket());
    let inherited = server.read_timeout().unwrap();

    let [server, client] = [server, client].map(OwnedFd::from);
    let written = Form::Plain.write(&client, b"x");
    wait_until(|| has_events(&server));
    let read = Form::Plain.read(&server, 9);
    let flags = [&listener, &server, &client].map(flags_of);
    format!("{:?}", (refused, early, inherited, written, read, flags))
}

#[test]
fn listeners() {
    fn handshakes() -> Vec<String> {
        let mut log = Vec::new();
        for (is_nonblocking, timeout) in [(false, None), (true, None), (false, Some(SHORT))] {
            let folder = tempfile::tempdir().unwrap();
            let unix = SockAddr::unix(folder.path().join("socket")).unwrap();
            let tcp = std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into();
            log.extend([unix, tcp].map(|address| handshake(&address, is_nonblocking, timeout)));
        }
        log
    }
    let expected = with_deadline(handshakes);
    for carriers in [1, 3] {
        assert_eq!(run_with(quiet(carriers), handshakes), expected);
    }
}
