//! The library's `thread`, with a loom thread for each virtual thread.
//!
//! A park has a permit and can return for no reason, like the real one, whose own
//! protocol the `park` models check. Loom has no clock, so a timer is another thread
//! that calls [`Thread::time_out`]. A cancellable wait listens for a token by the library's
//! own protocol.

use std::cell::OnceCell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use loom::sync::Notify;

use crate::flag::{Flag, Listeners};
pub(crate) use crate::owner::Owner;
pub(crate) use crate::permit::Permit;

#[derive(Clone, Default)]
pub(crate) struct Thread(Arc<Record>);

/// The flags are std's atomics: they are the model's, and must order nothing.
#[derive(Default)]
struct Record {
    permit: Notify,
    timed_out: AtomicBool,
    stranded: AtomicBool,
}

/// The one token of a model, which every cancellable wait heeds.
struct Token(Flag, Listeners<Thread>);

loom::lazy_static! {
    static ref TOKEN: Token = Token(Flag::default(), Listeners::new());
}

/// Starts a thread that cancels the token at any moment. It must be called before any
/// thread waits cancellably, and joined.
pub(crate) fn start_canceller() -> loom::thread::JoinHandle<()> {
    let Token(flag, listeners) = &*TOKEN;
    loom::thread::spawn(|| listeners.raise(flag).into_iter().for_each(Thread::wake))
}

loom::thread_local!(static CURRENT: OnceCell<Thread> = OnceCell::new());

pub(crate) fn current() -> Thread {
    CURRENT.with(|current| current.get_or_init(Thread::default).clone())
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ThreadId(u64);

impl ThreadId {
    pub(crate) fn from_u64(number: u64) -> Option<Self> {
        (number != 0).then_some(Self(number))
    }

    pub(crate) fn as_u64(&self) -> u64 {
        self.0
    }
}

pub(crate) fn current_id() -> ThreadId {
    current().id()
}

pub(crate) use current as borrow_own_handle;

pub(crate) fn return_own_handle(_: Thread) {}

/// Starts a thread whose handle is known at once.
pub(crate) fn spawn<T: 'static>(
    body: impl FnOnce() -> T + 'static,
) -> (Thread, loom::thread::JoinHandle<T>) {
    let thread = Thread::default();
    let handle = thread.clone();
    let joiner = loom::thread::spawn(move || {
        CURRENT.with(|current| current.get_or_init(|| thread).clone());
        body()
    });
    (handle, joiner)
}

pub(crate) type Wakeup = Thread;

impl Thread {
    pub(crate) fn id(&self) -> ThreadId {
        ThreadId(Arc::as_ptr(&self.0).addr() as u64)
    }

    pub(crate) fn begin_wake(&self) -> Wakeup {
        self.clone()
    }

    pub(crate) fn wake(self) {
        self.0.permit.notify();
    }

    /// Brings the deadline of its timed waits to pass.
    pub(crate) fn time_out(&self) {
        self.0.timed_out.store(true, Relaxed);
        self.clone().wake();
    }

    pub(crate) fn is_stranded(&self) -> bool {
        self.0.stranded.load(Relaxed)
    }

    pub(crate) fn set_stranded(&self, stranded: bool) {
        self.0.stranded.store(stranded, Relaxed);
    }
}

pub(crate) enum BlockerKind {
    Park,
    Scope,
    Mutex,
}

impl Owner {
    pub(crate) fn blocker(&self) -> BlockerKind {
        BlockerKind::Mutex
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GaveUp {
    TimedOut,
    Cancelled,
}

impl GaveUp {
    pub(crate) fn into_error(self, timed_out: io::Error) -> io::Error {
        match self {
            Self::TimedOut => timed_out,
            Self::Cancelled => io::Error::other("cancelled"),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Wait {
    timed: bool,
    cancellable: bool,
}

impl Wait {
    pub(crate) const FOREVER: Self = Self {
        timed: false,
        cancellable: false,
    };
    pub(crate) const TIMED: Self = Self {
        timed: true,
        cancellable: false,
    };

    pub(crate) fn on(_: BlockerKind) -> Self {
        Self::FOREVER
    }

    pub(crate) fn at_most(self, timeout: Option<Duration>) -> Self {
        let timed = timeout.is_some();
        Self { timed, ..self }
    }

    pub(crate) fn cancellable(self) -> Self {
        Self {
            cancellable: true,
            ..self
        }
    }

    pub(crate) fn check(&self) -> Result<(), GaveUp> {
        if self.cancellable && TOKEN.0.is_raised() {
            return Err(GaveUp::Cancelled);
        }
        match self.timed && current().0.timed_out.load(Relaxed) {
            true => Err(GaveUp::TimedOut),
            false => Ok(()),
        }
    }

    pub(crate) fn park(&self) {
        let key = self.cancellable.then(|| TOKEN.1.add(&TOKEN.0, current()));
        if self.check().is_ok() {
            current().0.permit.wait();
        }
        if let Some(key) = key {
            TOKEN.1.remove(&key);
        }
    }
}
