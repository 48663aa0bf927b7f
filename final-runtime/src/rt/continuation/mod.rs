//! Continuations: a computation that can suspend itself from any depth of ordinary calls, and
//! be resumed later on any OS thread.
//!
//! | module | job |
//! |---|---|
//! | [`stackful`] | a continuation with a stack and a block of thread-locals |
//! | [`switch`] | the switch itself, which corosensei makes |
//! | [`run_stack`], [`run_stack_lock`], [`frozen`] | freeze and thaw, for continuations that share a stack |
//! | [`os_thread`] | a continuation that is an OS thread, for bound threads under `test::run` |
//! | [`backtrace`](mod@self::backtrace) | the names of a continuation's calls |

mod backtrace;
mod frozen;
mod os_thread;
mod run_stack;
mod run_stack_lock;
mod stackful;
mod switch;

use std::io;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

pub use self::backtrace::{Backtrace, Frame};
use crate::rt::tls::{Block, ThreadPointer, carrier_local, pins};
use crate::sys::Epilogue;
use os_thread::Turns;
pub(crate) use run_stack::{Copied, RunStack};
pub(crate) use stackful::StackRef;
use stackful::Stackful;
use switch::Yielder;
pub(crate) use switch::measure_switch;

/// How the running continuation gets back to whoever resumed it.
#[derive(Clone, Copy)]
enum Exit {
    /// No continuation is running.
    None,
    OwnStack(NonNull<Yielder>),
    RunStack(NonNull<Yielder>),
    OsThread(NonNull<Turns>),
}

carrier_local! {
    static EXIT: Exit = Exit::None;
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Suspended,
    Finished,
}

/// `W` is what waits for a run stack; see [`RunStack`].
///
/// A continuation that has started is never unwound or freed, because scoped threads may be
/// borrowing from its frames. Dropping one leaks it.
pub(crate) struct Continuation<W>(Kind<W>);

enum Kind<W> {
    Stackful(Stackful<W>),
    OsThread(Arc<Turns>),
}

impl<W> Continuation<W> {
    /// A panic in `body` aborts the process.
    ///
    /// # Safety
    /// If the stack is a run stack, the caller has it locked, and `body` keeps the rules of
    /// [`Builder::spawn_compact`](crate::Builder::spawn_compact).
    #[inline]
    pub(crate) unsafe fn new(stack: StackRef<W>, body: impl FnOnce() + Send + 'static) -> Self {
        // SAFETY: the caller's promise is the callee's requirement.
        Self(Kind::Stackful(unsafe { Stackful::new(stack, body) }))
    }

    /// A continuation that has an OS thread to itself. It ends when the destructors of that thread's
    /// thread-locals have run, and then the epilogue that `body` returns.
    pub(crate) fn on_os_thread(
        name: Option<&str>,
        stack_size: usize,
        body: impl FnOnce() -> Epilogue + Send + 'static,
    ) -> io::Result<Self> {
        Turns::start(name, stack_size, body).map(|turns| Self(Kind::OsThread(turns)))
    }

    /// Runs the body until it suspends or ends.
    ///
    /// # Safety
    /// The caller is in no continuation. If this one has a run stack, the caller has that
    /// locked, and has called [`thaw`](Self::thaw) since it took the lock.
    #[inline(always)]
    pub(crate) unsafe fn resume(&mut self) -> Status {
        match &mut self.0 {
            // SAFETY: the caller's promise is the callee's requirement.
            Kind::Stackful(stackful) => unsafe { stackful.resume() },
            Kind::OsThread(turns) => turns.resume(),
        }
    }

    #[inline]
    fn stackful(&self) -> Option<&Stackful<W>> {
        match &self.0 {
            Kind::Stackful(stackful) => Some(stackful),
            Kind::OsThread(_) => None,
        }
    }

    #[inline]
    pub(crate) fn run_stack(&self) -> Option<&Arc<RunStack<W>>> {
        self.stackful()?.run_stack()
    }

    /// Puts its frames back on its run stack, if it has one.
    ///
    /// # Safety
    /// The caller has that run stack locked.
    pub(crate) unsafe fn thaw(&self) -> Copied {
        // SAFETY: the caller's promise is the callee's requirement.
        self.stackful()
            .map(|it| unsafe { it.thaw() })
            .unwrap_or_default()
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        self.stackful().into_iter().for_each(Stackful::prefetch);
    }

    /// The addresses at which its frames may have given way to another's.
    pub(crate) fn shared_addresses(&self) -> Range<usize> {
        self.run_stack().map(|it| it.frames()).unwrap_or_default()
    }

    /// The return addresses on its own stack, innermost first. Nothing of it is run.
    pub(crate) fn return_addresses(&self) -> Vec<usize> {
        self.stackful()
            .map(Stackful::return_addresses)
            .unwrap_or_default()
    }

    /// Gives back the pages that deeper calls have left below its innermost frame.
    pub(crate) fn discard_dead_pages(&mut self) {
        if let Kind::Stackful(stackful) = &mut self.0 {
            stackful.discard_dead_pages();
        }
    }

    /// Frees it, and gives its block if it had one of its own.
    ///
    /// # Panics
    /// If a stackful continuation has not ended.
    #[inline]
    pub(crate) fn into_block(self) -> Option<Block> {
        match self.0 {
            Kind::Stackful(stackful) => stackful.into_block(),
            Kind::OsThread(_) => None,
        }
    }
}

#[inline]
fn usable_exit() -> Exit {
    match EXIT.get() {
        _ if pins::is_pinned() => Exit::None,
        // std counts panics in a thread-local, so the run stack's next thread would see this one.
        Exit::RunStack(_) if std::thread::panicking() => Exit::None,
        exit => exit,
    }
}

/// Whether the caller is in a continuation, and is not pinned.
#[inline]
pub(crate) fn can_suspend() -> bool {
    !matches!(usable_exit(), Exit::None)
}

/// Whether the caller can suspend, and its stack then stays where others can use it.
#[cfg(intercept)]
#[inline]
pub(crate) fn can_leave_own_stack() -> bool {
    matches!(EXIT.get(), Exit::OwnStack(_)) && !pins::is_pinned()
}

// ANCHOR: suspend
/// Calls `announce`, and suspends the running continuation until it is resumed. If it cannot be
/// suspended, or there is none, this only returns `false`.
///
/// It is always inlined, since a frame of its own would be frozen with every compact thread.
#[inline(always)]
#[must_use]
pub(crate) fn suspend(announce: impl FnOnce()) -> bool {
    let exit = usable_exit();
    if matches!(exit, Exit::None) {
        return false;
    }
    announce();
    let carrier = ThreadPointer::of_carrier();
    // SAFETY: `EXIT` is set only while its continuation runs. A yielder lies at the base of that
    // continuation's stack, and an OS thread keeps its `Turns` until it has exited. The
    // carrier is the one that has resumed it.
    unsafe {
        match exit {
            Exit::OwnStack(yielder) => switch::switch_from_own_stack(yielder.as_ref(), carrier),
            Exit::RunStack(yielder) => switch::switch_from_run_stack(yielder.as_ref(), carrier),
            Exit::OsThread(turns) => turns.as_ref().suspend(),
            Exit::None => {}
        }
    }
    true
}
// ANCHOR_END: suspend

/// Runs `f` without letting the caller leave its carrier.
///
/// A call that waits inside `f` blocks the carrier, as it would block an OS thread. Use this
/// around code that depends on the OS thread itself, and not only on thread-locals: code that
/// uses the kernel's thread id, or that sets the processor affinity or enters a namespace and
/// later undoes that. A carrier that stays blocked is replaced, so keep it short.
///
/// ```
/// use final_runtime as vt;
///
/// let os_thread = || std::fs::read_link("/proc/thread-self").ok();
/// let stays = move || {
///     let before = os_thread();
///     vt::sleep(std::time::Duration::from_millis(1));
///     os_thread() == before
/// };
/// assert!(vt::spawn(move || vt::pin(stays)).join().unwrap());
/// ```
pub fn pin<T>(f: impl FnOnce() -> T) -> T {
    let _pin = pins::Pin::new();
    f()
}
