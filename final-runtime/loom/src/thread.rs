//! The library's `thread`, with a loom thread for each virtual thread.
//!
//! A park has a permit and can return for no reason, like the real one, whose own
//! protocol the `park` models check. Loom has no clock, so a timer is another thread
//! that calls [`Thread::time_out`].

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use loom::sync::Notify;

#[derive(Clone, Default)]
pub(crate) struct Thread(Arc<Record>);

/// The flags are std's atomics: they are the model's, and must order nothing.
#[derive(Default)]
struct Record {
    permit: Notify,
    timed_out: AtomicBool,
    stranded: AtomicBool,
}

loom::thread_local!(static CURRENT: OnceCell<Thread> = OnceCell::new());

pub(crate) fn current() -> Thread {
    CURRENT.with(|current| current.get_or_init(Thread::default).clone())
}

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

impl Thread {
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GaveUp {
    TimedOut,
}

#[derive(Clone, Copy)]
pub(crate) struct Wait {
    timed: bool,
}

impl Wait {
    pub(crate) const FOREVER: Self = Self { timed: false };
    pub(crate) const TIMED: Self = Self { timed: true };

    pub(crate) fn on(_: BlockerKind) -> Self {
        Self::FOREVER
    }

    pub(crate) fn at_most(self, timeout: Option<Duration>) -> Self {
        let timed = timeout.is_some();
        Self { timed }
    }

    pub(crate) fn check(&self) -> Result<(), GaveUp> {
        match self.timed && current().0.timed_out.load(Relaxed) {
            true => Err(GaveUp::TimedOut),
            false => Ok(()),
        }
    }

    pub(crate) fn park(&self) {
        if self.check().is_ok() {
            current().0.permit.wait();
        }
    }
}
