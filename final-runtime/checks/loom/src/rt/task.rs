//! Stands in for the library's `rt::task`, with a loom thread for each thread that waits.
//!
//! A park has a permit and can return for no reason, like the real one, whose own protocol the
//! `park` models check. Loom has no clock, so a timer is another thread that calls
//! [`Thread::time_out`].

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use loom::sync::Notify;

pub(crate) use super::runnable::{Runnable, TaskRef};
use crate::cancel_flag::Flag;
pub(crate) use crate::permit::Permit;

#[derive(Clone, Default)]
pub(crate) struct Thread(Arc<Header>);

/// `timed_out` is std's atomic, because it belongs to the model and must order nothing.
#[derive(Default)]
struct Header {
    permit: Notify,
    timed_out: AtomicBool,
    cancelled: Flag,
}

loom::thread_local!(static CURRENT: OnceCell<Thread> = OnceCell::new());

pub(crate) fn current() -> Thread {
    CURRENT.with(|current| current.get_or_init(Thread::default).clone())
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ThreadId(u64);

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

    pub(crate) fn cancel_flag(&self) -> &Flag {
        &self.0.cancelled
    }

    pub(crate) fn begin_wake(&self) -> Wakeup {
        self.clone()
    }

    pub(crate) fn wake(self) {
        self.0.permit.notify();
    }

    /// Makes the deadline of its timed waits pass.
    pub(crate) fn time_out(&self) {
        self.0.timed_out.store(true, Relaxed);
        self.clone().wake();
    }

    pub(crate) fn has_timed_out(&self) -> bool {
        self.0.timed_out.load(Relaxed)
    }

    /// The caller is this thread.
    pub(crate) fn wait_for_wake(&self) {
        self.0.permit.wait();
    }
}

pub(crate) enum BlockerKind {
    Scope,
}

pub(crate) trait WaitPolicy {
    type Error;

    fn check(&self) -> Result<(), Self::Error>;

    fn park(&self);
}
