//! [`dump`]: every thread, and what it waits for.

mod collect;
mod cycles;
mod descriptor;
mod json;
mod scopes;
mod text;

use std::io;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use signal_hook::iterator::Signals;

use super::Backtrace;
use crate::rt::task::ThreadId;
use crate::runtime::{Handle, Runtime};
use crate::sys::print_error;
pub use scopes::ScopeInfo;

/// The threads of the caller's runtime, or else of the default one.
///
/// # Panics
/// If the default runtime is needed and cannot start.
#[track_caller]
pub fn dump() -> Dump {
    super::current_runtime().dump()
}

/// A runtime's threads. It displays as text, in which threads with the same backtrace
/// share one copy of it; [`to_json`](Self::to_json) is for tools.
///
/// Threads are looked at one by one while the others run. A dump lists every thread that is alive
/// from its start to its end.
///
/// To learn where a pinned thread is, a dump sends `SIGURG` to its carrier. A system call that the
/// OS does not restart, such as a read with a timeout, then gives `Interrupted`.
///
/// ```
/// use final_runtime as vt;
///
/// let runtime = vt::Runtime::new()?;
/// let dump = runtime.run(vt::dump);
/// assert_eq!(dump.threads.len(), 1);
/// println!("{dump}");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dump {
    /// Every live thread, by id.
    pub threads: Vec<ThreadInfo>,
    /// Deadlocks among mutexes and joins. In each, a thread waits for the next, and the
    /// last for the first.
    pub cycles: Vec<Vec<ThreadId>>,
    /// The scopes that have live threads. Their owners make them a tree.
    pub scopes: Vec<ScopeInfo>,
}

/// One thread in a [`Dump`].
///
/// ```
/// let runtime = final_runtime::Runtime::new()?;
/// let me = runtime.run(final_runtime::dump).threads.remove(0);
/// assert_eq!((me.name, me.parent), (None, None));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadInfo {
    /// Its id.
    pub id: ThreadId,
    /// Its name.
    pub name: Option<String>,
    /// What it is doing.
    pub state: ThreadState,
    /// The time since it was spawned, to about a millisecond.
    pub age: Duration,
    /// Where it was spawned.
    pub spawned_at: &'static Location<'static>,
    /// The virtual thread that spawned it.
    pub parent: Option<ThreadId>,
    /// The number of the carrier that it is on, or was last on.
    pub carrier: Option<usize>,
    /// What it waits for, if it is parked or waits pinned.
    pub waiting: Option<Waiting>,
    /// Where it is, if it is pinned, or is parked and not compact. A bound thread has none.
    pub backtrace: Option<Backtrace>,
}

/// What a thread in a [`Dump`] is doing.
///
/// ```
/// assert_eq!(final_runtime::diagnostics::ThreadState::Parked.name(), "parked");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ThreadState {
    /// It holds its carrier past the threshold, or waits while it is pinned.
    Pinned,
    /// It is mounted.
    Running,
    /// It waits for a carrier.
    Ready,
    /// It waits for something else, unmounted.
    Parked,
    /// It has not started.
    New,
}

impl ThreadState {
    /// The word for it in both forms of a dump.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pinned => "pinned",
            Self::Running => "running",
            Self::Ready => "ready",
            Self::Parked => "parked",
            Self::New => "new",
        }
    }
}

/// What a thread in a [`Dump`] waits for.
///
/// ```
/// use final_runtime as vt;
///
/// let waits = vt::dump().threads.into_iter().filter_map(|thread| thread.waiting);
/// let longest = waits.max_by_key(|waiting| waiting.duration);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waiting {
    /// The kind of wait, such as `"sleep"`, `"join"`, `"mutex"` or `"read"`.
    pub on: &'static str,
    /// Which one: a descriptor with its peer, such as `fd 7 to 10.0.0.2:5432`, the address of a
    /// lock or channel, or the place of a blocking call.
    pub target: Option<String>,
    /// The thread that it joins, or that owns the mutex.
    pub thread: Option<ThreadId>,
    /// How long it has waited, to about a millisecond.
    pub duration: Duration,
}

impl Handle {
    /// This runtime's threads. It answers even when every carrier is stuck.
    pub fn dump(&self) -> Dump {
        collect::dump(&self.scheduler)
    }

    /// Prints a dump on standard error each time the process gets `signal`, such as
    /// `libc::SIGUSR1`. The signal loses its default action for good.
    ///
    /// # Errors
    /// If the signal cannot be caught, or the OS refuses a thread.
    pub fn dump_on_signal(&self, signal: i32) -> io::Result<()> {
        if !(1..=64).contains(&signal) || signal_hook::consts::FORBIDDEN.contains(&signal) {
            let message = format!("signal {signal} cannot be used for dumps");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let mut signals = Signals::new([signal])?;
        let scheduler = Arc::downgrade(&self.scheduler);
        let listen = move || {
            for scheduler in signals.forever().map_while(|_| scheduler.upgrade()) {
                print_error(format_args!("{}", Handle { scheduler }.dump()));
            }
        };
        std::thread::Builder::new()
            .name("vt-dump".into())
            .spawn(listen)
            .map(drop)
    }
}

impl Runtime {
    /// As [`Handle::dump`].
    pub fn dump(&self) -> Dump {
        self.handle().dump()
    }
}
