//! [`Thread`].

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use super::{Flag, Permit, Runnable, TaskRef, ThreadId, raise, references};
use crate::util::ForeignWaker;
use crate::util::shim::Parker;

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
    Virtual(TaskRef),
    Os(Arc<OsHeader>),
}

pub(super) struct OsHeader {
    id: ThreadId,
    thread: std::thread::Thread,
    user_permit: Permit,
    cancelled: Flag,
    wake_by: WakeBy,
}

/// How an OS thread is woken from one of this crate's waits.
pub(super) enum WakeBy {
    /// This leaves std's permit to the program.
    Parker(Parker),
    /// std's permit serves while the thread's thread-locals are destroyed.
    StdPermit,
    /// See [`Thread::for_waker`].
    Waker(ForeignWaker),
}

impl OsHeader {
    pub(super) fn new(id: ThreadId, wake_by: WakeBy) -> Arc<Self> {
        Arc::new(Self {
            wake_by,
            id,
            thread: std::thread::current(),
            user_permit: Permit::default(),
            cancelled: Flag::default(),
        })
    }

    fn wake(&self) {
        match &self.wake_by {
            WakeBy::Parker(parker) => parker.unpark(),
            WakeBy::StdPermit => self.thread.unpark(),
            WakeBy::Waker(waker) => waker.wake(),
        }
    }

    /// Blocks the caller, whose header this is, until a wake. It can return early.
    pub(super) fn block(&self, timeout: Option<Duration>) {
        match (&self.wake_by, timeout) {
            (WakeBy::Parker(parker), _) => parker.park(timeout),
            (_, Some(timeout)) => std::thread::park_timeout(timeout),
            (_, None) => std::thread::park(),
        }
    }
}

// As for std's: nothing that a handle shows can be left half-changed by a panic.
impl UnwindSafe for Thread {}
impl RefUnwindSafe for Thread {}

impl Thread {
    #[inline]
    pub(super) fn from_os_header(header: Arc<OsHeader>) -> Self {
        Self(Kind::Os(header))
    }

    /// A handle whose `wake` wakes a future's task. That runs a user's code, so it must never
    /// join a wait queue, where it would be woken under a lock.
    pub(crate) fn for_waker(waker: &std::task::Waker) -> Self {
        Self::from_os_header(OsHeader::new(
            super::current_id(),
            WakeBy::Waker(ForeignWaker::new(waker)),
        ))
    }

    /// The thread's id.
    #[must_use]
    pub fn id(&self) -> ThreadId {
        match &self.0 {
            Kind::Virtual(task) => task.metadata.id,
            Kind::Os(header) => header.id,
        }
    }

    /// The thread's name, if it was given one.
    #[must_use]
    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            Kind::Virtual(task) => task.metadata.name(),
            Kind::Os(header) => header.thread.name(),
        }
    }

    /// Ends the thread's [`park`](crate::park), or makes its next one return at
    /// once. Unparks do not add up. This call never switches threads.
    ///
    /// It ends a [`std::thread::park`] too, unless the thread is compact, or parks inside
    /// [`on_carrier`](crate::on_carrier) or in the destructor of a thread-local.
    #[inline]
    pub fn unpark(&self) {
        self.user_permit().give();
        match &self.0 {
            Kind::Virtual(task) => task.unpark_in_std(),
            Kind::Os(header) => header.thread.unpark(),
        }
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
        raise(self.cancel_flag());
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
            Kind::Virtual(task) => &task.cancelled,
            Kind::Os(header) => &header.cancelled,
        }
    }

    /// Whether there are handles besides this one and the thread's own.
    pub(crate) fn has_other_handles(&self) -> bool {
        match &self.0 {
            Kind::Virtual(_) => true,
            // If not, this has acquired any `cancel` that was made through them.
            Kind::Os(header) => references::has_more_than(2, header),
        }
    }

    pub(crate) fn user_permit(&self) -> &Permit {
        match &self.0 {
            Kind::Virtual(task) => &task.user_permit,
            Kind::Os(header) => &header.user_permit,
        }
    }

    /// Makes the thread's [`Wait::park`](crate::rt::park::Wait::park) return.
    #[inline]
    pub(crate) fn wake(self) {
        let wakeup = self.begin_wake();
        if let (Wakeup::Schedule(_), Some(task)) = (&wakeup, self.into_task()) {
            // SAFETY: `wakeup` holds its `Runnable`.
            unsafe { task.become_spare() };
        }
        wakeup.wake();
    }

    /// The half of a wake that is fit to be done under a lock.
    #[inline]
    pub(crate) fn begin_wake(&self) -> Wakeup {
        match &self.0 {
            Kind::Virtual(task) => task.begin_wake(),
            Kind::Os(_) => Wakeup::Unblock(self.clone()),
        }
    }

    fn unblock(self) {
        match self.0 {
            Kind::Virtual(task) => task.parker().unpark(),
            Kind::Os(header) => header.wake(),
        }
    }

    #[inline]
    pub(super) fn into_task(self) -> Option<TaskRef> {
        match self.0 {
            Kind::Virtual(task) => Some(task),
            Kind::Os(_) => None,
        }
    }

    #[inline]
    pub(crate) fn task(&self) -> Option<&TaskRef> {
        match &self.0 {
            Kind::Virtual(task) => Some(task),
            Kind::Os(_) => None,
        }
    }

    #[inline]
    pub(crate) fn from_task(task: TaskRef) -> Self {
        Self(Kind::Virtual(task))
    }
}

#[cfg(intercept)]
crate::rt::tls::carrier_local! {
    static WAKES: u32 = 0;
}

/// A number that changes whenever the calling OS thread wakes a thread.
#[cfg(intercept)]
pub(crate) fn wakes() -> u32 {
    WAKES.get()
}

/// The rest of a wake, which may make a system call or run a task's waker.
#[must_use = "the thread sleeps until `wake` is called"]
pub(crate) enum Wakeup {
    Done,
    Schedule(Runnable),
    /// It is blocking an OS thread, or stands for a future's waker.
    Unblock(Thread),
}

impl Wakeup {
    #[inline]
    pub(crate) fn wake(self) {
        #[cfg(intercept)]
        WAKES.set(WAKES.get().wrapping_add(1));
        match self {
            Self::Done => {}
            Self::Schedule(thread) => thread.schedule(),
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
