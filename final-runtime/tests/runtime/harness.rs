//! Runtimes, deadlines and child processes for the tests.

use std::any::Any;
use std::panic;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Once, mpsc};
use std::time::Duration;

use vt::diagnostics::{ThreadInfo, ThreadState};
use vt::net::{TcpListener, TcpStream};

use crate::every_kind::{self, vt};

pub(crate) const MOMENT: Duration = Duration::from_millis(5);
/// Longer than any test may take.
pub(crate) const AGES: Duration = Duration::from_secs(3600);
const DEADLINE: Duration = Duration::from_secs(if cfg!(qemu) { 1800 } else { 240 });

/// Runs `test` on a plain OS thread, and fails if it hangs.
pub(crate) fn with_deadline<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    // macOS starts a process with room for 256 descriptors, which one test can fill.
    static ROOM: Once = Once::new();
    ROOM.call_once(|| drop(rlimit::increase_nofile_limit(8192)));
    let (alive, ended) = mpsc::channel::<()>();
    let thread = std::thread::spawn(move || {
        let _alive = alive;
        test()
    });
    let hung = ended.recv_timeout(DEADLINE) == Err(mpsc::RecvTimeoutError::Timeout);
    assert!(!hung, "the test hangs");
    thread
        .join()
        .unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Settings for exactly this many carriers, with no spares.
pub(crate) fn carriers(count: usize) -> vt::RuntimeBuilder {
    vt::Runtime::builder()
        .parallelism(count)
        .max_carriers(count)
}

/// As [`carriers`], for a test that would be upset if the watchdog called one stuck. On a
/// busy machine, a page fault can be enough for that.
pub(crate) fn unwatched(count: usize) -> vt::RuntimeBuilder {
    carriers(count).pinned_threshold(AGES)
}

/// Returns once the watchdog has found a new thread holding a carrier, which it does until
/// `release` is raised.
pub(crate) fn stick_a_carrier(runtime: &vt::Runtime, release: &Flag) -> vt::JoinHandle<()> {
    let release = release.clone();
    let holder = runtime.spawn(move || release.hold_carrier());
    // A carrier's `is_stuck` may be left over from the thread before.
    let is_found = |thread: &ThreadInfo| {
        thread.id == holder.thread().id() && thread.state == ThreadState::Pinned
    };
    wait_until(|| runtime.dump().threads.iter().any(is_found));
    holder
}

/// Runs `test` as a virtual thread on a new runtime.
pub(crate) fn run_with<T: Send + 'static>(
    settings: vt::RuntimeBuilder,
    test: impl FnOnce() -> T + Send + 'static,
) -> T {
    with_deadline(|| every_kind::lead(&settings.build().unwrap(), test))
}

pub(crate) fn run_on<T: Send + 'static>(
    count: usize,
    test: impl FnOnce() -> T + Send + 'static,
) -> T {
    run_with(carriers(count), test)
}

/// Runs `test` on one carrier, on several, and on a plain OS thread.
pub(crate) fn everywhere(test: fn()) {
    run_on(1, test);
    run_on(3, test);
    with_deadline(test);
}

pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        vt::sleep(Duration::from_millis(1));
    }
}

/// Something that has or has not happened yet.
#[derive(Clone, Default)]
pub(crate) struct Flag(Arc<AtomicBool>);

impl Flag {
    pub(crate) fn raise(&self) {
        self.0.store(true, SeqCst);
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.0.load(SeqCst)
    }

    pub(crate) fn wait(&self) {
        wait_until(|| self.is_raised());
    }

    /// Waits without giving up the carrier.
    pub(crate) fn hold_carrier(&self) {
        while !self.is_raised() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Calls a closure when dropped.
pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Unwinds without printing anything.
pub(crate) fn unwind(message: &'static str) -> ! {
    panic::resume_unwind(Box::new(message))
}

pub(crate) fn message(payload: &Box<dyn Any + Send>) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned
        .or(payload.downcast_ref::<&str>().copied())
        .expect("a textual payload")
}

pub(crate) fn join_all<T>(threads: impl IntoIterator<Item = vt::JoinHandle<T>>) -> Vec<T> {
    let threads: Vec<_> = threads.into_iter().collect();
    threads
        .into_iter()
        .map(|thread| thread.join().unwrap())
        .collect()
}

#[inline(never)]
pub(crate) fn carrier() -> std::thread::ThreadId {
    std::thread::current().id()
}

/// Runs `f` on a thread that lives on another carrier than the caller.
pub(crate) fn spawn_elsewhere<T: Send + 'static>(
    f: impl FnOnce() -> T + Send + 'static,
) -> vt::JoinHandle<T> {
    let started = Flag::default();
    let signal = started.clone();
    let thread = vt::spawn(move || {
        signal.raise();
        f()
    });
    started.hold_carrier();
    thread
}

pub(crate) fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}

/// A new directory, on a disk if the build is.
pub(crate) fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub(crate) fn make_fifo(path: &std::path::Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

/// Makes `to` this process's standard stream with that number. For [`in_process`].
pub(crate) fn redirect(number: i32, to: impl Into<std::os::fd::OwnedFd>) {
    let to = to.into();
    // SAFETY: both descriptors are open, and the standard one stays so.
    let duplicate = unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&to), number) };
    assert_eq!(duplicate, number);
}

#[track_caller]
pub(crate) fn error_kind<T>(result: std::io::Result<T>) -> std::io::ErrorKind {
    result.map(drop).unwrap_err().kind()
}

pub(crate) fn connected_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (client, listener.accept().unwrap().0)
}

/// A program that Cargo built for the tests' target, behind Cargo's runner if the
/// environment names one: the kernel cannot start a program meant for an emulator.
pub(crate) fn built_program(path: &std::path::Path) -> Command {
    let processor = std::env::consts::ARCH.to_uppercase();
    let runner = std::env::var(format!("CARGO_TARGET_{processor}_UNKNOWN_LINUX_GNU_RUNNER"));
    let runner = runner.unwrap_or_default();
    let mut words = runner.split_whitespace().map(AsRef::as_ref).chain([path]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// Set in a child process.
const STDERR_FILE: &str = "TEST_STDERR_FILE";

pub(crate) struct Exit {
    pub(crate) status: ExitStatus,
    pub(crate) stderr: String,
}

impl Exit {
    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert!(self.status.success(), "{}:\n{}", self.status, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn said(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "{text:?} is not in:\n{}",
            self.stderr
        );
        self
    }
}

/// Runs `test` in a process of its own, with the variables `env`. The child runs the
/// calling test again, so a test may call this only once.
pub(crate) fn in_process(env: &[(&str, &str)], test: impl FnOnce() + Send + 'static) -> Exit {
    if std::env::var_os(STDERR_FILE).is_some() {
        with_deadline(test);
        std::process::exit(0);
    }
    let name = std::thread::current()
        .name()
        .expect("a test's thread")
        .to_owned();
    // A file, so that the child can read back what it has printed.
    let stderr = tempfile::NamedTempFile::new().unwrap();
    let output = built_program(&std::env::current_exe().unwrap())
        .args(["--exact", &name, "--nocapture"])
        .env(STDERR_FILE, stderr.path())
        .env_remove("VT_TRACE_PINNED")
        .envs(env.iter().copied())
        .stderr(stderr.as_file().try_clone().unwrap())
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(
        stdout.contains("running 1 test"),
        "the child ran no test:\n{stdout}"
    );
    Exit {
        status: output.status,
        stderr: std::fs::read_to_string(stderr).unwrap(),
    }
}

/// Inside [`in_process`], waits until the process has printed `text`.
pub(crate) fn wait_for_stderr(text: &str) {
    let path = std::env::var_os(STDERR_FILE).unwrap();
    wait_until(|| std::fs::read_to_string(&path).is_ok_and(|printed| printed.contains(text)));
}

/// A number from `/proc/self/status`, such as `VmRSS` in KiB.
#[cfg(target_os = "linux")]
pub(crate) fn process_status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status_field(&status, field)
}

#[cfg(target_os = "linux")]
pub(crate) fn status_field(status: &str, field: &str) -> usize {
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    line.unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}
