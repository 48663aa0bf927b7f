//! A virtual thread's heap record, and the tokens that give access to it.

use std::cell::UnsafeCell;
use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::state::{AfterUnpark, Parking, State};
use super::{Blocker, ThreadId, context, current};
use crate::cancel::Flag;
use crate::continuation::{Continuation, Footing, Progress};
use crate::scheduler::{self, Carrier, SchedulerId};
use crate::spans::Shelved;
use crate::spawn::Children;
use crate::stamp::Stamp;

/// A closure and the place for its result, with their types erased.
///
/// The holder calls one of `run` and `abandon`, once, and then `finish`, once.
pub(crate) trait Task: Send + Sync {
    /// Calls the closure and stores its result or its panic.
    ///
    /// # Safety
    /// The calls keep to the order above.
    unsafe fn run(&self);

    /// Drops the closure and stores `reason` as its panic.
    ///
    /// # Safety
    /// The calls keep to the order above.
    unsafe fn abandon(&self, reason: String);

    /// Lets whoever waits for the result go on.
    ///
    /// # Safety
    /// The calls keep to the order above.
    unsafe fn finish(&self);

    /// Whether the closure has returned or panicked.
    fn has_result(&self) -> bool;

    /// The scope that waits for it, if any.
    fn scope(&self) -> Option<&Children>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It has its own stack, and stays on the carrier that starts it.
    #[default]
    Resident,
    /// It has its own stack, and may go on on any carrier.
    Migrating,
    /// It shares its carrier's run stack, and stays there.
    Compact,
}

/// What few threads have, kept apart so that the others do not pay for it.
#[derive(Debug, Default)]
pub(crate) struct Options {
    pub(crate) name: Option<String>,
    pub(crate) stack_size: Option<usize>,
}

/// What is settled when a thread is spawned.
pub(crate) struct Birth {
    pub(crate) id: ThreadId,
    pub(crate) options: Option<Box<Options>>,
    pub(crate) spawned_at: &'static Location<'static>,
    pub(crate) parent: Option<ThreadId>,
    pub(crate) time: Stamp,
    pub(crate) scheduler: SchedulerId,
    pub(crate) kind: Kind,
}

impl Birth {
    pub(crate) fn name(&self) -> Option<&str> {
        self.options.as_ref()?.name.as_deref()
    }

    #[inline]
    pub(crate) fn stack_size(&self) -> Option<usize> {
        self.options.as_ref()?.stack_size
    }
}

/// One allocation holds all of a thread but its stack: `task` is stored inline.
pub(crate) struct Record<T: ?Sized = dyn Task> {
    pub(crate) birth: Birth,
    pub(crate) state: State,
    /// The permit of the public `park`. It is apart from the one in `state` so
    /// that a lock or a sleep neither consumes it nor leaves it set.
    pub(super) user_permit: AtomicBool,
    pub(crate) cancelled: Flag,
    /// Whether it is inside a future's poll, where it is never made to yield.
    pub(crate) is_polling: AtomicBool,
    /// Only the thread itself uses this.
    has_children: AtomicBool,
    /// The carrier that started it. Only a migrating thread ever runs on another.
    home: OnceLock<Arc<Carrier>>,
    /// The latest wait, for diagnostics.
    blocker: AtomicU64,
    blocked_at: AtomicU64,
    carried: UnsafeCell<Carried>,
    pub(super) context: context::Slot,
    pub(crate) task: T,
}

/// The part that belongs to whoever holds the thread's [`Runnable`].
#[derive(Default)]
pub(crate) struct Carried {
    pub(crate) continuation: Option<Continuation>,
    /// Whether a timer was set for its latest park.
    pub(crate) has_timer: bool,
    /// The number of the carrier that it last ran on.
    pub(crate) last_carrier: u16,
    /// Its index among that carrier's residents.
    pub(crate) slot: u32,
    pub(crate) spans: Shelved,
    /// Whether it last suspended in order to park.
    parking: bool,
}

// SAFETY: only `context` and `carried` are not `Send` and `Sync` already. Only the
// thread itself touches `context`, and it leaves it empty. Only the holder of
// the one `Runnable` touches `carried`. The continuation in it may hold values that are
// not `Send`, but `Runnable::run` is called only on the home carrier, unless the
// spawner has promised that there are none. Dropping a continuation runs nothing.
unsafe impl<T: ?Sized + Send> Send for Record<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Sync> Sync for Record<T> {}

impl<T> Record<T> {
    #[inline]
    pub(crate) fn new(birth: Birth, task: T) -> Self {
        Self {
            birth,
            state: State::default(),
            user_permit: AtomicBool::new(false),
            cancelled: Flag::default(),
            is_polling: AtomicBool::new(false),
            has_children: AtomicBool::new(false),
            home: OnceLock::new(),
            blocker: AtomicU64::new(0),
            blocked_at: AtomicU64::new(0),
            carried: UnsafeCell::default(),
            context: context::Slot::default(),
            task,
        }
    }
}

impl Record {
    #[inline]
    pub(crate) fn home(&self) -> Option<&Arc<Carrier>> {
        self.home.get()
    }

    /// Ends the thread's park, or makes its next one return at once.
    #[inline]
    pub(crate) fn wake(self: Arc<Self>) {
        match self.state.unpark() {
            AfterUnpark::Nothing => {}
            AfterUnpark::Schedule => scheduler::schedule(Runnable(self)),
            AfterUnpark::WakeCarrier => self.end_pinned_wait(),
        }
    }

    /// Says whether this is its first.
    #[inline]
    pub(crate) fn note_child(&self) -> bool {
        let is_first = !self.has_children.load(Relaxed);
        self.has_children.store(true, Relaxed);
        is_first
    }

    #[cold]
    fn end_pinned_wait(&self) {
        let home = self.home().expect("it has run");
        match self.birth.kind {
            Kind::Migrating => home.unpark_every_os_thread(),
            Kind::Resident | Kind::Compact => home.unpark_os_thread(),
        }
    }

    /// The right to start the thread, if nobody has taken it.
    #[inline]
    pub(crate) fn claim(self: &Arc<Self>) -> Option<Runnable> {
        self.state.claim().then(|| Runnable(Arc::clone(self)))
    }

    /// If the thread is parked, keeps it so while `look` has its continuation.
    pub(crate) fn inspect<R>(
        self: &Arc<Self>,
        look: impl FnOnce(&mut Continuation) -> R,
    ) -> Option<R> {
        let mut thread = self.state.borrow().then(|| Runnable(Arc::clone(self)))?;
        let seen = thread.carried().continuation.as_mut().map(look);
        if let Some(woken) = thread.park() {
            scheduler::schedule(woken);
        }
        seen
    }

    #[inline]
    pub(crate) fn note_wait(&self, blocker: Blocker) {
        self.blocker.store(blocker.to_bits(), Relaxed);
        self.blocked_at.store(Stamp::recent().0, Relaxed);
    }

    /// What the thread last waited for, and when it began to.
    pub(crate) fn latest_wait(&self) -> (Blocker, Stamp) {
        let blocker = Blocker::from_bits(self.blocker.load(Relaxed));
        (blocker, Stamp(self.blocked_at.load(Relaxed)))
    }
}

/// How messages refer to a thread. Formatting it allocates nothing.
impl fmt::Display for Birth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        describe(f, self.id, self.name(), self.spawned_at)
    }
}

pub(crate) fn describe(
    f: &mut fmt::Formatter<'_>,
    id: ThreadId,
    name: Option<&str>,
    spawned_at: &Location<'_>,
) -> fmt::Result {
    let (id, name) = (id.as_u64(), name.unwrap_or("<unnamed>").escape_debug());
    write!(
        f,
        "virtual thread '{name}' (#{id}, spawned at {spawned_at})"
    )
}

/// The right to run a thread. At most one exists for each; see [`super::state`].
pub(crate) struct Runnable(Arc<Record>);

impl Runnable {
    /// As [`Record::claim`], for a caller that has no more use for its reference.
    #[inline]
    pub(crate) fn claim(record: Arc<Record>) -> Option<Self> {
        record.state.claim().then(|| Self(record))
    }

    #[inline]
    pub(crate) fn record(&self) -> &Arc<Record> {
        &self.0
    }

    #[inline]
    pub(crate) fn carried(&mut self) -> &mut Carried {
        // SAFETY: this is the thread's only `Runnable`, and it is borrowed mutably.
        unsafe { &mut *self.0.carried.get() }
    }

    /// Gives a new thread its stack and its home.
    ///
    /// # Safety
    /// A shared stack is vacant.
    #[inline]
    pub(crate) unsafe fn bind(&mut self, footing: Footing, home: Arc<Carrier>) {
        assert!(self.0.home.set(home).is_ok(), "a thread starts once");
        let record = Arc::clone(&self.0);
        // SAFETY: the assertion lets only one continuation be made, `abandon`
        // refuses a thread that has one, and `finish` waits for its end. The body
        // is the thread itself, and its outermost call.
        let body = move || unsafe {
            record.task.run();
            record.context.end();
        };
        // SAFETY: the caller promises the one half, and the caller of `run` the other.
        self.carried().continuation = Some(unsafe { Continuation::new(footing, body) });
    }

    /// Mounts the thread until it suspends or ends.
    ///
    /// # Safety
    /// Unless the thread is migrating, the caller is its home carrier. If it is compact,
    /// its frames are on its stack.
    #[inline(always)]
    pub(crate) unsafe fn run(&mut self) -> Progress {
        // SAFETY: as in `carried`; the thread itself never touches this part.
        let carried = unsafe { &mut *self.0.carried.get() };
        if std::mem::take(&mut carried.parking) {
            self.0.state.take_permit();
        }
        let continuation = carried.continuation.as_mut().expect("a bound thread");
        current::mount(&self.0, continuation)
    }

    /// Parks a suspended thread. It comes back if it was unparked meanwhile.
    #[inline]
    #[must_use]
    pub(crate) fn park(mut self) -> Option<Self> {
        self.carried().parking = true;
        (self.0.state.finish_parking() == Parking::Permitted).then_some(self)
    }

    /// Ends a thread whose continuation has ended. `retire` gets the stack, and
    /// runs before any joiner does.
    #[inline]
    pub(crate) fn finish(mut self, retire: impl FnOnce(Footing)) {
        let continuation = self.carried().continuation.take();
        retire(continuation.expect("a bound thread").into_footing());
        // SAFETY: `into_footing` has checked that `run` returned, and this consumes
        // the last `Runnable`.
        unsafe { self.0.task.finish() };
    }

    /// Ends a thread that could not be started. `retire` runs before any joiner.
    pub(crate) fn abandon(self, reason: String, retire: impl FnOnce()) {
        assert!(self.0.home().is_none(), "the thread has started");
        // SAFETY: a thread without a home has not run, and this consumes its only
        // `Runnable`.
        unsafe { self.0.task.abandon(reason) };
        retire();
        // SAFETY: as above, and `abandon` has returned.
        unsafe { self.0.task.finish() };
    }
}
