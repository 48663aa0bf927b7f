//! What the watchdog tells the program.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use crate::rt::continuation::Backtrace;
use crate::rt::task::{self, Thread};

/// A virtual thread held its carrier past the threshold. It displays as a message for
/// a log.
///
/// ```
/// use final_runtime as vt;
/// use std::time::Duration;
///
/// let (events, received) = std::sync::mpsc::channel();
/// let runtime = vt::Runtime::builder()
///     .on_pinned(move |event| drop(events.send(event.clone())))
///     .build()?;
/// runtime.run(|| {
///     while vt::metrics().pinned_events == 0 {
///         std::thread::sleep(Duration::from_millis(50));
///     }
/// });
/// assert!(received.recv().unwrap().duration >= Duration::from_millis(20));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PinnedEvent {
    /// The thread that held the carrier.
    pub thread: Thread,
    /// Where that thread was spawned.
    pub spawned_at: &'static Location<'static>,
    /// The carrier's number, as in its OS thread's name.
    pub carrier: usize,
    /// How long it was seen to hold it, which is up to half a threshold short.
    pub duration: Duration,
    /// Whether it was still holding it.
    pub ongoing: bool,
    /// About how many threads were ready and could not run. That happens when every carrier is
    /// held and `max_carriers` allows no spare, or to compact threads that share its run stack.
    pub waiting: usize,
    /// What it was mostly doing.
    pub cause: Cause,
    /// Where it was on passing the threshold, under [`TracePinned::Full`].
    pub backtrace: Option<Backtrace>,
}

/// What a pinned thread was doing.
///
/// ```
/// use final_runtime::diagnostics::Cause;
///
/// assert!(Cause::OsLock.cure().contains("vt::sync::Mutex"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// It was blocked in the OS.
    SystemCall {
        /// The call, on Linux.
        name: Option<&'static str>,
    },
    /// It was waiting for an OS-level lock, condition variable, channel or thread, such
    /// as std's. On macOS this is reported as a system call.
    OsLock,
    /// It was waiting for the OS to bring in or map memory. On macOS this is reported as
    /// a system call.
    Memory,
    /// It was using the processor.
    Computing,
    /// It made one of this crate's blocking calls inside [`pin`](crate::pin) or
    /// [`on_carrier`](crate::on_carrier), or while it held a C lock.
    ParkedWhilePinned {
        /// What kind of call, such as `"sleep"` or `"mutex"`.
        waiting_for: &'static str,
    },
}

impl Cause {
    /// The likely cure, in a sentence or two.
    pub fn cure(&self) -> &'static str {
        match self {
            Self::SystemCall {
                name: Some("nanosleep" | "clock_nanosleep"),
            } => "use vt::sleep in place of std::thread::sleep",
            Self::SystemCall { name: None } => {
                "use vt's own sleep, sockets, files and vt::sync::Mutex in place of std's, or \
                 wrap the call in vt::blocking"
            }
            Self::SystemCall { .. } => {
                "use vt's own sockets, files and processes in place of std's, or wrap the call \
                 in vt::blocking"
            }
            Self::OsLock => {
                "use vt::sync::Mutex, and vt's channels and join, in place of std's; a wait \
                 for one of std's takes a whole carrier"
            }
            Self::Memory => {
                "read a memory-mapped file inside vt::blocking; if there is none, the machine \
                 is overloaded or the program's code was still on disk"
            }
            Self::Computing => "move the work into vt::blocking, or call vt::yield_now within it",
            Self::ParkedWhilePinned { .. } => {
                "move the wait out of vt::pin, or make it without holding a C lock"
            }
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SystemCall { name: Some(name) } => write!(f, "blocked in the system call {name}"),
            Self::SystemCall { name: None } => f.write_str("blocked in a system call"),
            Self::OsLock => f.write_str("waiting on an OS lock"),
            Self::Memory => f.write_str("waiting for memory"),
            Self::Computing => f.write_str("computing"),
            Self::ParkedWhilePinned { waiting_for } => {
                write!(f, "parked while pinned ({waiting_for})")
            }
        }
    }
}

impl fmt::Display for PinnedEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        task::describe(f, self.thread.id(), self.thread.name(), self.spawned_at)?;
        let verb = if self.ongoing { "has pinned" } else { "pinned" };
        writeln!(
            f,
            " {verb} carrier {} for {} ms",
            self.carrier,
            self.duration.as_millis()
        )?;
        writeln!(f, "  cause: {}", self.cause)?;
        if let Some(place) = self.backtrace.as_ref().and_then(Backtrace::first_own_line) {
            writeln!(f, "  line: {place}")?;
        }
        writeln!(f, "  threads kept waiting: {}", self.waiting)?;
        write!(f, "  help: {}", self.cause.cure())?;
        match &self.backtrace {
            Some(backtrace) => write!(f, "\n  backtrace:\n{backtrace}"),
            None => Ok(()),
        }
    }
}

/// What is printed on standard error about pinned threads.
///
/// ```
/// use final_runtime as vt;
/// use vt::diagnostics::TracePinned;
///
/// let runtime = vt::Runtime::builder().trace_pinned(TracePinned::Full).build()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TracePinned {
    /// Nothing. `VT_TRACE_PINNED=off`.
    Off,
    /// A stall that has kept other threads waiting for a second, once in ten seconds at
    /// most.
    #[default]
    Stalls,
    /// Every event, once in ten seconds for each place and cause. `VT_TRACE_PINNED=short`.
    Short,
    /// As `Short`, with backtraces. `VT_TRACE_PINNED=full`.
    ///
    /// The stuck carrier is sent `SIGURG`. A system call that the OS does not restart,
    /// such as a read with a timeout, then gives `Interrupted`.
    Full,
}

impl TracePinned {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        match text {
            "off" => Some(Self::Off),
            "short" => Some(Self::Short),
            "full" => Some(Self::Full),
            _ => None,
        }
    }
}
