//! [`Thread`].

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::{Permit, RecordRef, Runnable, ThreadId, references};
use crate::cancel::{self, Flag};
use crate::future::ForeignWaker;
use crate::scheduler::Carrier;

/// A handle to a thread, like [`std::thread::Thread`]. The thread may be virtual
/// or an OS thread.
///
/// ```
/// use final_runtime as vt;
///
/// let sleeper = vt::Builder::new().name("sleeper".into()).spawn(vt::park)?;
/// assert_eq!(sleeper.thread().name(), Some("sleeper"));
/// sleeper.thread().unpark();
/// sleeper.join().unwrap();
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Thread(Kind);

#[derive(Clone)]
enum Kind {
    Virtual(RecordRef),
    Os(Arc<OsRecord>),
}

pub(super) struct OsRecord {
    id: ThreadId,
    thread: std::thread::Thread,
    user_permit: Permit,
    cancelled: Flag,
    /// What to wake in place of the thread; see [`Thread::standing_in_for`].
    task: Option<ForeignWaker>,
}

impl OsRecord {
    pub(super) fn new(id: ThreadId, task: Option<ForeignWaker>) -> Arc<Self> {
        Arc::new(Self {
            task,
            id,
            thread: std::thread::current(),
            user_permit: Permit::default(),
            cancelled: Flag::default(),
        })
    }

    fn wake(&self) {
        match &self.task {
            Some(task) => task.wake(),
            None => self.thread.unpark(),
        }
    }
}

// As for std's: nothing that a handle shows can be left half-changed by a panic.
impl UnwindSafe for Thread {}
impl RefUnwindSafe for Thread {}

impl Thread {
    #[inline(always)]
    pub(super) fn from_os_record(record: Arc<OsRecord>) -> Self {
        Self(Kind::Os(record))
    }

    /// A handle whose `wake` wakes a task. That runs a user's code, so it must never
    /// join a line, where it would be woken under a lock.
    pub(crate) fn standing_in_for(task: &std::task::Waker) -> Self {
        Self::from_os_record(OsRecord::new(
            super::current_id(),
            Some(ForeignWaker::new(task)),
        ))
    }

    /// The thread's id.
    #[must_use]
    pub fn id(&self) -> ThreadId {
        match &self.0 {
            Kind::Virtual(record) => record.birth.id,
            Kind::Os(record) => record.id,
        }
    }

    /// The thread's name, if it was given one.
    #[must_use]
    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            Kind::Virtual(record) => record.birth.name(),
            Kind::Os(record) => record.thread.name(),
        }
    }

    /// Ends the thread's [`park`](crate::park), or makes its next one return at
    /// once. Unparks do not add up. This call never switches threads.
    #[inline]
    pub fn unpark(&self) {
        self.user_permit().give();
        self.begin_wake().wake();
    }

    /// Asks the thread to stop. For the rest of its life, its cancellation points fail
    /// with [`Cancelled`](crate::Cancelled), and so do those of the threads in its scopes.
    /// It is never unwound: what it does with the error is up to it.
    ///
    /// This call never switches threads.
    ///
    /// ```
    /// use final_runtime as vt;
    ///
    /// let (_sender, receiver) = vt::sync::mpsc::channel::<()>();
    /// let worker = vt::spawn(move || receiver.recv_cancellable());
    /// worker.thread().cancel();
    /// assert_eq!(worker.join().unwrap(), Err(vt::Cancelled::Requested));
    /// ```
    pub fn cancel(&self) {
        cancel::raise(self.cancel_flag());
        self.begin_wake().wake();
    }

    /// Whether [`cancel`](Self::cancel) has been called on this very thread.
    /// [`checkpoint`](crate::checkpoint) knows of tokens, scopes and deadlines too.
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.cancel_flag().is_raised()
    }

    pub(crate) fn cancel_flag(&self) -> &Flag {
        match &self.0 {
            Kind::Virtual(record) => &record.cancelled,
            Kind::Os(record) => &record.cancelled,
        }
    }

    /// Whether there are handles besides this one and the thread's own.
    pub(crate) fn has_other_handles(&self) -> bool {
        match &self.0 {
            Kind::Virtual(_) => true,
            // If not, this has acquired any `cancel` that was made through them.
            Kind::Os(record) => references::has_more_than(2, record),
        }
    }

    pub(super) fn user_permit(&self) -> &Permit {
        match &self.0 {
            Kind::Virtual(record) => &record.user_permit,
            Kind::Os(record) => &record.user_permit,
        }
    }

    /// Makes the thread's [`Wait::park`](super::Wait::park) return.
    #[inline]
    pub(crate) fn wake(self) {
        let wakeup = self.begin_wake();
        if let (Wakeup::Schedule(_), Some(record)) = (&wakeup, self.into_record()) {
            // SAFETY: `wakeup` holds its `Runnable`.
            unsafe { record.become_spare() };
        }
        wakeup.wake();
    }

    /// The half of a wake that is fit to be done under a lock.
    #[inline(always)]
    pub(crate) fn begin_wake(&self) -> Wakeup {
        match &self.0 {
            Kind::Virtual(record) => record.begin_wake(),
            Kind::Os(_) => Wakeup::Unblock(self.clone()),
        }
    }

    #[inline(never)]
    fn unblock(self) {
        match self.0 {
            Kind::Virtual(record) => record.end_pinned_wait(),
            Kind::Os(record) => record.wake(),
        }
    }

    #[inline]
    pub(super) fn into_record(self) -> Option<RecordRef> {
        match self.0 {
            Kind::Virtual(record) => Some(record),
            Kind::Os(_) => None,
        }
    }

    #[inline]
    pub(crate) fn record(&self) -> Option<&RecordRef> {
        match &self.0 {
            Kind::Virtual(record) => Some(record),
            Kind::Os(_) => None,
        }
    }

    /// Whether waking it would achieve nothing for now, because another thread
    /// has its carrier stuck.
    #[inline]
    pub(crate) fn is_stranded(&self) -> bool {
        #[cold]
        #[inline(never)]
        fn strands(home: &Carrier, record: &RecordRef) -> bool {
            home.strands(record.birth.id) && record.birth.kind != super::Kind::Migrating
        }
        // The id can share a cache line with another carrier's data, so it is read last.
        self.record().is_some_and(|record| {
            let stuck = record.home().filter(|home| home.is_stuck());
            stuck.is_some_and(|home| strands(home, record))
        })
    }

    #[inline]
    pub(crate) fn from_record(record: RecordRef) -> Self {
        Self(Kind::Virtual(record))
    }
}

/// The rest of a wake, which may make a system call or run a task's waker.
#[must_use = "the thread sleeps until `wake` is called"]
pub(crate) enum Wakeup {
    Done,
    Schedule(Runnable),
    /// It is blocking an OS thread, or stands in for a task.
    Unblock(Thread),
}

impl Wakeup {
    #[inline(always)]
    pub(crate) fn wake(self) {
        match self {
            Self::Done => {}
            Self::Schedule(thread) => crate::scheduler::schedule(thread),
            Self::Unblock(thread) => thread.unblock(),
        }
    }
}

impl fmt::Debug for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread")
            .field("id", &self.id())
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
