//! The handle to a thread, and how code finds out which thread it is.

// ANCHOR: imports
use std::any::Any;
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::scheduler::{self, Core};
use crate::state::{Action, Lifecycle, State};
use crate::trace::{self, Event};
// ANCHOR_END: imports

// ANCHOR: thread
/// A handle to a virtual thread, or to a plain OS thread.
#[derive(Clone)]
pub struct Thread(Arc<Header>);

/// A number that no other thread has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(u64);

/// The fields of a task, which is everything about a thread except its stack.
struct Header {
    id: ThreadId,
    name: String,
    lifecycle: Lifecycle,
    /// The scheduler's part of the task. An OS thread has none.
    core: Option<Core>,
    attachments: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}
// ANCHOR_END: thread

impl Thread {
    // ANCHOR: new
    pub(crate) fn new(name: &str, core: Option<Core>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Header {
            id: ThreadId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            name: name.to_owned(),
            lifecycle: Lifecycle::default(),
            core,
            attachments: Mutex::default(),
        }))
    }

    pub(crate) fn lifecycle(&self) -> &Lifecycle {
        &self.0.lifecycle
    }

    pub(crate) fn core(&self) -> &Core {
        self.0.core.as_ref().expect("this works only on a virtual thread, inside `run`")
    }
    // ANCHOR_END: new

    // ANCHOR: accessors
    /// The thread's identity.
    pub fn id(&self) -> ThreadId {
        self.0.id
    }

    /// The name that it has in traces.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it was doing a moment ago.
    pub fn state(&self) -> State {
        self.lifecycle().state()
    }

    /// Whether a carrier runs it, rather than the OS.
    pub fn is_virtual(&self) -> bool {
        self.0.core.is_some()
    }
    // ANCHOR_END: accessors

    // ANCHOR: unpark
    /// Ends the thread's `park`, or else its next one. Never waits or switches.
    pub fn unpark(&self) {
        trace::record(self.name(), Event::Unpark, "");
        if self.lifecycle().unpark() == Action::Schedule {
            scheduler::schedule(self.clone());
        }
    }
    // ANCHOR_END: unpark
}

// ANCHOR: current
thread_local! {
    static CURRENT: RefCell<Option<Thread>> = const { RefCell::new(None) };
}

/// The virtual thread that is mounted here, or else this OS thread.
#[inline(never)] // So that no caller keeps the thread-local's address over a switch.
pub fn current() -> Thread {
    let os_thread = || Thread::new(std::thread::current().name().unwrap_or("os"), None);
    CURRENT.with_borrow_mut(|current| current.get_or_insert_with(os_thread).clone())
}

/// Only a carrier calls this, on its own stack.
pub(crate) fn set_current(thread: Option<Thread>) {
    CURRENT.set(thread);
}
// ANCHOR_END: current

// ANCHOR: attachment
/// The current thread's one value of type `T`, made on first use and kept until the
/// thread ends. Chapter 9 builds thread-locals on this. `T::default` must not wait.
pub fn attachment<T: Default + Send + Sync + 'static>() -> Arc<T> {
    let thread = current();
    let mut all = thread.0.attachments.lock().unwrap();
    let found = all.iter().find_map(|any| Arc::clone(any).downcast().ok());
    found.unwrap_or_else(|| {
        let new = Arc::new(T::default());
        all.push(new.clone());
        new
    })
}

pub(crate) fn drop_attachments() {
    // A destructor may park or attach more, so it runs without the lock.
    let next = || current().0.attachments.lock().unwrap().pop();
    while let Some(attachment) = next() {
        drop(attachment);
    }
}
// ANCHOR_END: attachment
