//! A virtual thread's heap record.

use std::cell::UnsafeCell;
use std::fmt;
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::home::Home;
use super::references::References;
use super::state::State;
use super::{Blocker, BlockerKind, Permit, ThreadId, context};
use crate::cancel::Flag;
use crate::continuation::Continuation;
use crate::scheduler::{Carrier, SchedulerId};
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
#[repr(C)]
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

/// All of a thread but its stack and its [`Task`].
///
/// Neighbours in memory can live on different carriers. So what each switch uses, from
/// `birth.kind` on, lies together, and the rest keeps it off the neighbours' cache lines.
#[repr(C)]
pub(crate) struct Record {
    pub(super) context: context::Slot,
    pub(crate) birth: Birth,
    pub(super) references: References,
    pub(crate) state: State,
    /// The permit of the public `park`. It is apart from the one in `state` so
    /// that a lock or a sleep neither consumes it nor leaves it set.
    pub(super) user_permit: Permit,
    pub(crate) cancelled: Flag,
    /// Whether it is inside a future's poll, where it is never made to yield.
    pub(crate) is_polling: AtomicBool,
    /// Only the thread itself uses this.
    has_children: AtomicBool,
    /// See [`super::spare_handle`].
    pub(super) has_spare_handle: AtomicBool,
    /// The carrier that started it. Only a migrating thread ever runs on another.
    pub(super) home: Home<Carrier>,
    /// The latest wait, for diagnostics.
    blocker: AtomicU64,
    blocked_at: AtomicU64,
    pub(super) carried: UnsafeCell<Carried>,
}

/// The part that belongs to whoever holds the thread's [`Runnable`](super::Runnable).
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
    pub(super) parking: bool,
}

// SAFETY: only `context` and `carried` are not `Send` and `Sync` already. Only the
// thread itself touches `context`, and it leaves it empty. Only the holder of
// the one `Runnable` touches `carried`. The continuation in it may hold values that are
// not `Send`, but `Runnable::run` is called only on the home carrier, unless the
// spawner has promised that there are none. Dropping a continuation runs nothing.
unsafe impl Send for Record {}
// SAFETY: as above.
unsafe impl Sync for Record {}

impl Record {
    /// It begins with two references.
    #[inline]
    pub(super) fn new(birth: Birth) -> Self {
        Self {
            birth,
            references: References::new(2),
            state: State::default(),
            user_permit: Permit::default(),
            cancelled: Flag::default(),
            is_polling: AtomicBool::new(false),
            has_children: AtomicBool::new(false),
            home: Home::new(),
            has_spare_handle: AtomicBool::new(false),
            blocker: AtomicU64::new(0),
            blocked_at: AtomicU64::new(0),
            carried: UnsafeCell::default(),
            context: context::Slot::default(),
        }
    }

    #[inline]
    pub(crate) fn home(&self) -> Option<&Carrier> {
        self.home.get()
    }

    /// Says whether this is its first.
    #[inline]
    pub(crate) fn note_child(&self) -> bool {
        let is_first = !self.has_children.load(Relaxed);
        self.has_children.store(true, Relaxed);
        is_first
    }

    #[cold]
    pub(super) fn end_pinned_wait(&self) {
        let home = self.home().expect("it has run");
        match self.birth.kind {
            Kind::Migrating => home.unpark_every_os_thread(),
            Kind::Resident | Kind::Compact => home.unpark_os_thread(),
        }
    }

    #[inline]
    pub(crate) fn note_wait(&self, blocker: Blocker) {
        self.note_wait_bits(blocker.to_bits());
    }

    #[inline]
    pub(crate) fn note_wait_bits(&self, blocker: u64) {
        self.blocker.store(blocker, Relaxed);
        self.blocked_at.store(Stamp::recent().0, Relaxed);
    }

    /// A joiner that lent its carrier now waits only for its turn, and must not show as lending.
    #[inline]
    pub(crate) fn note_carrier_returned(&self) {
        self.note_wait(BlockerKind::Park.into());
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
