//! [`Header`]: the part of a task that is the same for every closure.

use std::any::Any;
use std::cell::UnsafeCell;
use std::fmt;
use std::num::NonZeroU32;
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

use once_cell::race::OnceBox;

use super::references::References;
use super::spans::ExitedSpans;
use super::state::Lifecycle;
use super::{Blocker, BlockerKind, Continuation, Flag, Permit, Runnable, ThreadId, context};
use crate::time::CoarseInstant;
use crate::util::shim::{Lock, Parker};

/// What a thread knows of its scheduler. Each scheduler has one.
pub(crate) struct Hook {
    /// Queues a woken thread.
    pub(crate) schedule: fn(Runnable),
    /// For `schedule`, when the waker is not one of the scheduler's own threads.
    pub(crate) scheduler: Weak<dyn Any + Send + Sync>,
    /// Cancels every thread.
    pub(crate) shutdown: Arc<Flag>,
    /// Whether each thread has an OS thread to itself.
    pub(crate) is_bound: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It has its own stack and its own thread-locals.
    #[default]
    Ordinary,
    /// It shares both with the other threads of a run stack.
    Compact,
}

/// What few threads have, kept apart so that the others do not pay for it.
#[derive(Debug, Default)]
pub(crate) struct Options {
    pub(crate) name: Option<String>,
    pub(crate) stack_size: Option<usize>,
    /// It is set before the thread is first queued, or never.
    #[cfg(intercept)]
    pub(crate) std_start: OnceLock<super::StdStart>,
}

/// What is settled when a thread is spawned.
pub(crate) struct Metadata {
    pub(crate) id: ThreadId,
    pub(crate) options: Option<Box<Options>>,
    pub(crate) spawned_at: &'static Location<'static>,
    pub(crate) parent: Option<ThreadId>,
    pub(crate) time: CoarseInstant,
}

impl Metadata {
    pub(crate) fn name(&self) -> Option<&str> {
        self.options.as_ref()?.name.as_deref()
    }

    #[inline]
    pub(crate) fn stack_size(&self) -> Option<usize> {
        self.options.as_ref()?.stack_size
    }
}

const NO_CARRIER: u16 = u16::MAX;

pub(crate) struct Header {
    pub(crate) metadata: Metadata,
    pub(crate) kind: Kind,
    /// It is valid until the thread has ended. A handle may outlive that, and keeps nothing of
    /// the runtime alive.
    pub(super) hook: NonNull<Hook>,
    pub(super) references: References,
    pub(crate) state: Lifecycle,
    /// The permit of the public `park`. It is apart from the one in `state`, so that a lock or a
    /// sleep neither consumes it nor leaves it set.
    pub(super) user_permit: Permit,
    pub(crate) cancelled: Flag,
    /// Whether it is inside a future's poll. Only the thread itself uses this.
    pub(super) is_polling: AtomicBool,
    /// Whether it is inside `adopt`, or its parent was. Only the thread itself uses this.
    pub(super) is_adopting: AtomicBool,
    /// See [`super::spare_handle`].
    pub(super) has_spare_handle: AtomicBool,
    /// Its place among its scheduler's threads. It is set before the thread is first queued.
    pub(crate) registry_key: AtomicU64,
    blocked: OnceBox<Blocked>,
    // The next three are for diagnostics, and order nothing.
    last_carrier: AtomicU16,
    blocker: AtomicU64,
    blocked_at: AtomicU64,
    pub(super) context: context::Slot,
    pub(super) core: UnsafeCell<Core>,
}

/// The part that belongs to whoever holds the thread's [`Runnable`].
#[derive(Default)]
pub(crate) struct Core {
    /// It has one from its first mount on, unless it is bound.
    pub(crate) continuation: Option<Continuation>,
    /// The timer that was set for its latest park.
    pub(crate) timer: Option<TimerKey>,
    /// If its wait for a carrier is being timed, the low bits of the microsecond when it began.
    pub(crate) queued_at: Option<NonZeroU32>,
    /// Whether it last suspended in order to park.
    pub(super) is_parking: bool,
    pub(super) spans: ExitedSpans,
}

/// What a thread needs only if it waits while it is pinned or bound.
#[derive(Default)]
struct Blocked {
    parker: Parker,
    /// The wait that it is in.
    blocker: Lock<Option<Blocker>>,
    /// A bound thread has this before anyone else has a handle to it.
    std_thread: OnceLock<std::thread::Thread>,
    /// Orders an ordinary thread's own `bind` with an `unpark`.
    #[cfg(not(intercept))]
    binding: Lock<()>,
}

/// Which worker has a timer, and under which key.
#[derive(Clone, Copy)]
#[repr(Rust, packed(2))]
pub(crate) struct TimerKey {
    pub(crate) worker: u16,
    pub(crate) key: u32,
}

// SAFETY: only `hook`, `context` and `core` are not `Send` and `Sync` already. A `Hook` is both.
// One party at a time touches each of the other two, as the module's table says. `core` is
// `Send`, and what is not `Send` in `context` is destroyed by the thread itself.
unsafe impl Send for Header {}
// SAFETY: as above.
unsafe impl Sync for Header {}

impl Header {
    /// They are for the join handle, the registry and the run queue.
    pub(crate) const FIRST_REFERENCES: usize = 3;

    /// # Safety
    /// If the thread is ever claimed, `hook` lives until the thread has ended.
    #[inline]
    pub(crate) unsafe fn new(metadata: Metadata, kind: Kind, hook: &Hook) -> Self {
        Self {
            metadata,
            kind,
            hook: NonNull::from(hook),
            references: References::new(Self::FIRST_REFERENCES as u32),
            state: Lifecycle::default(),
            user_permit: Permit::default(),
            cancelled: Flag::default(),
            is_polling: AtomicBool::new(false),
            is_adopting: AtomicBool::new(super::is_adopting()),
            has_spare_handle: AtomicBool::new(false),
            registry_key: AtomicU64::new(0),
            blocked: OnceBox::new(),
            last_carrier: AtomicU16::new(NO_CARRIER),
            blocker: AtomicU64::new(0),
            blocked_at: AtomicU64::new(0),
            context: context::Slot::default(),
            core: UnsafeCell::default(),
        }
    }

    /// Whether it was spawned with `hook`. The answer means nothing once it has ended.
    #[inline]
    pub(crate) fn has_hook(&self, hook: &Hook) -> bool {
        self.hook == NonNull::from(hook)
    }

    pub(crate) fn parker(&self) -> &Parker {
        &self.blocked.get_or_init(Box::default).parker
    }

    /// Both a bound thread and its spawner call this, since either can hand out the first handle.
    pub(crate) fn bind(&self, os_thread: std::thread::Thread) {
        let blocked = self.blocked.get_or_init(Box::default);
        blocked.std_thread.get_or_init(|| os_thread);
    }

    /// Without interception std's `park` is not seen, so an ordinary thread begins with this call.
    #[cfg(not(intercept))]
    pub(super) fn bind_own_handle(&self) {
        self.bind(std::thread::current());
        drop(self.blocked.get_or_init(Box::default).binding.lock());
        if self.user_permit.is_given() {
            std::thread::current().unpark();
        }
    }

    /// Gives std's permit, if the thread has been bound to std's handle. The caller has given this
    /// crate's.
    #[inline]
    pub(super) fn unpark_in_std(&self) {
        #[cfg(not(intercept))]
        if self.kind == Kind::Ordinary && self.std_thread().is_none() {
            drop(self.blocked.get_or_init(Box::default).binding.lock());
        }
        if let Some(thread) = self.std_thread() {
            thread.unpark();
        }
    }

    #[inline]
    fn std_thread(&self) -> Option<&std::thread::Thread> {
        self.blocked.get()?.std_thread.get()
    }

    /// The thread calls this to make a wait that blocks its OS thread.
    pub(crate) fn while_blocked(&self, blocker: Blocker, block: impl FnOnce()) {
        struct Clear<'a>(&'a Blocked);
        impl Drop for Clear<'_> {
            fn drop(&mut self) {
                *self.0.blocker.lock() = None;
            }
        }

        self.note_wait(blocker);
        let blocked = Clear(self.blocked.get_or_init(Box::default));
        *blocked.0.blocker.lock() = Some(blocker);
        block();
    }

    /// Whether it is in a wait that blocks its OS thread. A bound thread parks in std, and stays
    /// there after a cancellation has woken its state.
    pub(crate) fn is_blocked(&self) -> bool {
        let is_in_park = |blocked: &Blocked| {
            blocked
                .blocker
                .lock()
                .is_some_and(|it| it.kind == BlockerKind::Park)
        };
        self.state.is_waiting_pinned()
            || self.blocked.get().is_some_and(is_in_park) && !self.user_permit.is_given()
    }

    /// The holder of the mutex that it waits for, if that wait blocks its OS thread.
    pub(crate) fn owner_awaited_while_blocked(&self) -> Option<ThreadId> {
        let blocker = self.blocked.get()?.blocker.lock();
        // SAFETY: the wait cannot end while its blocker is locked. The thread is not suspended, so
        // its frames are in place even if it is compact.
        unsafe { (*blocker)?.mutex_owner() }
    }

    #[inline]
    pub(crate) fn note_carrier(&self, index: u16) {
        self.last_carrier.store(index, Relaxed);
    }

    /// The number of the carrier that it is on, or was last on.
    pub(crate) fn last_carrier(&self) -> Option<usize> {
        let index = self.last_carrier.load(Relaxed);
        (index != NO_CARRIER).then_some(index.into())
    }

    #[inline]
    pub(crate) fn note_wait(&self, blocker: Blocker) {
        self.blocker.store(blocker.to_bits(), Relaxed);
        self.blocked_at.store(CoarseInstant::recent().0, Relaxed);
    }

    /// What the thread last waited for, and when it began to.
    pub(crate) fn latest_wait(&self) -> (Blocker, CoarseInstant) {
        let blocker = Blocker::from_bits(self.blocker.load(Relaxed));
        (blocker, CoarseInstant(self.blocked_at.load(Relaxed)))
    }
}

/// How messages refer to a thread. Formatting it allocates nothing.
impl fmt::Display for Metadata {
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
