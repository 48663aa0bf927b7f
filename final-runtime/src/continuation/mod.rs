//! Continuations: a computation on a stack of its own, which can suspend itself
//! from any depth of ordinary calls and be run again later.
//!
//! corosensei does the switch. This module adds what virtual threads need: code
//! can suspend without being handed anything, a stretch of code can be pinned,
//! and a panic in flight stays with its continuation.

mod footing;
mod frames;
mod freeze;
mod unwinding;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::ptr::NonNull;

use corosensei::Coroutine;

use crate::stack::Stack;
use crate::sys::prefetch;
use crate::sys::registers::stack_pointer;
pub(crate) use footing::Footing;
use footing::Top;
pub(crate) use freeze::Freezer;

/// A continuation suspends with its stack pointer, from just before the switch.
type Yielder = corosensei::Yielder<(), NonZeroUsize>;

thread_local! {
    /// The way out of the running continuation. There is none on a plain OS
    /// thread, in a carrier's own code, or under [`pin`].
    static EXIT: Cell<Option<NonNull<Yielder>>> = const { Cell::new(None) };
    /// The running continuation's stack, pinned or not.
    static FOOTING: Cell<Option<NonNull<Footing>>> = const { Cell::new(None) };
}

// Code that runs inside a continuation reaches the thread-local only through
// calls that are not inlined. The compiler assumes that a function stays on one
// OS thread, and would keep the slot's address across a switch.

#[inline(never)]
fn exit() -> Option<NonNull<Yielder>> {
    EXIT.get()
}

#[inline(never)]
fn replace_exit(exit: Option<NonNull<Yielder>>) -> Option<NonNull<Yielder>> {
    EXIT.replace(exit)
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Suspended,
    Ended,
}

/// A started continuation is never dropped: unwinding it by force, or freeing
/// its stack, would take data away from the scoped threads that borrow it. So
/// only [`Continuation::into_footing`] frees anything.
pub(crate) struct Continuation {
    coroutine: ManuallyDrop<Coroutine<(), NonZeroUsize, (), Top>>,
    footing: ManuallyDrop<Footing>,
    exit: Option<NonNull<Yielder>>,
    suspended_at: Option<NonZeroUsize>,
}

impl Continuation {
    /// # Safety
    /// A shared stack is vacant now, and holds this continuation's frames whenever it
    /// is run.
    #[inline]
    pub(crate) unsafe fn new(footing: Footing, body: impl FnOnce() + 'static) -> Self {
        // SAFETY: `footing` is kept until the coroutine has ended, and is either this
        // continuation's alone or covered by the caller's promise.
        let top = unsafe { Top::of(&footing) };
        let coroutine = Coroutine::with_stack(top, |yielder: &Yielder, ()| {
            replace_exit(Some(NonNull::from(yielder)));
            body();
        });
        Self {
            coroutine: ManuallyDrop::new(coroutine),
            footing: ManuallyDrop::new(footing),
            exit: None,
            suspended_at: None,
        }
    }

    /// Runs the body until it suspends or ends. The caller is in no continuation.
    #[inline(always)]
    pub(crate) fn run(&mut self) -> Progress {
        EXIT.set(self.exit);
        FOOTING.set(Some(NonNull::from(&*self.footing)));
        self.suspended_at = self.coroutine.resume(()).as_yield();
        FOOTING.set(None);
        self.exit = EXIT.take();
        match self.suspended_at {
            Some(_) => Progress::Suspended,
            None => Progress::Ended,
        }
    }

    /// Starts to bring its innermost frames, and its outermost, into the cache.
    #[inline]
    pub(crate) fn prefetch(&self) {
        if let (Some(innermost), Some(exit)) = (self.suspended_at, self.exit) {
            prefetch(innermost.get() - 32, 3);
            prefetch(exit.addr().get(), 1);
        }
    }

    pub(crate) fn stack(&self) -> &Stack {
        &self.footing
    }

    /// # Panics
    /// If the body has not ended.
    #[inline]
    pub(crate) fn into_footing(self) -> Footing {
        assert!(self.coroutine.done(), "the continuation is still alive");
        ManuallyDrop::into_inner(self.footing)
    }
}

/// The bounds of the running continuation's stack. Signal-safe.
#[inline(never)]
pub(crate) fn running_stack() -> Option<Range<usize>> {
    // SAFETY: the pointer is set only while `run` borrows the footing.
    FOOTING
        .get()
        .map(|footing| unsafe { footing.as_ref() }.bounds())
}

/// Calls `f`, which must not suspend, in a frame of its own.
///
/// std's system calls read `errno`, which is a thread-local. Inlined next to a
/// suspension, that read may use the address from before it, and so, on a migrating
/// thread, another carrier's value. So every call into std or another crate that can reach
/// a thread-local goes through this, or is in a function that is never inlined.
#[inline(never)]
pub(crate) fn between_switches<R>(f: impl FnOnce() -> R) -> R {
    f()
}

/// Whether the caller is in a continuation and not pinned.
#[inline]
pub(crate) fn can_suspend() -> bool {
    exit().is_some()
}

// ANCHOR: suspend
/// Calls `announce`, and suspends the running continuation until it is run again. Returns
/// `false` if it cannot. If there is none, or it is pinned, nothing is announced.
///
/// Always inlined: the switch is a call that a return answers, and every frame
/// between it and the user's code makes the processor mispredict a return.
#[inline(always)]
#[must_use]
pub(crate) fn suspend(announce: impl FnOnce()) -> bool {
    let Some(exit) = exit() else {
        return false;
    };
    announce();
    if std::thread::panicking() {
        return suspend_while_unwinding(exit);
    }
    switch_out(exit);
    true
}

#[inline(always)]
fn switch_out(exit: NonNull<Yielder>) {
    // SAFETY: `EXIT` is set only while its continuation runs, and the yielder
    // lies at the base of that continuation's stack.
    unsafe { exit.as_ref() }.suspend(stack_pointer());
}
// ANCHOR_END: suspend

#[cold]
#[inline(never)]
fn suspend_while_unwinding(exit: NonNull<Yielder>) -> bool {
    let Some(_hidden) = unwinding::hide_panics() else {
        return false;
    };
    switch_out(exit);
    true
}

/// Runs `f` without letting any other virtual thread onto the caller's carrier.
///
/// A call that blocks inside `f` holds the carrier, as it would hold an OS thread.
/// Use this around code that keeps state in a thread-local for the length of a
/// closure, such as `scoped-tls`, around callbacks from C code that does, and inside the
/// initialiser of a `thread_local!` that makes a blocking call.
///
/// Keep it short. The carrier's other threads wait meanwhile, so a pinned wait for
/// one of them can never end.
///
/// ```
/// use final_runtime as vt;
/// use std::cell::Cell;
///
/// thread_local!(static REQUEST: Cell<u32> = Cell::new(0));
///
/// vt::spawn(|| {
///     vt::pin(|| {
///         REQUEST.set(7);
///         vt::sleep(std::time::Duration::from_millis(1));
///         assert_eq!(REQUEST.get(), 7);
///     })
/// })
/// .join()
/// .unwrap();
/// ```
pub fn pin<T>(f: impl FnOnce() -> T) -> T {
    struct Unpin(Option<NonNull<Yielder>>);
    impl Drop for Unpin {
        fn drop(&mut self) {
            replace_exit(self.0);
        }
    }
    let _unpin = Unpin(replace_exit(None));
    between_switches(f)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stack::{GuardKind, StackPool};

    pub(super) fn suspend() -> bool {
        super::suspend(|| ())
    }

    pub(super) fn continuation(body: fn()) -> Continuation {
        let pool = StackPool::new(64 << 10, GuardKind::Mprotect);
        // SAFETY: the stack is not shared.
        unsafe { Continuation::new(Footing::Own(pool.take(64 << 10).unwrap()), body) }
    }

    #[test]
    fn a_pinned_continuation_does_not_suspend() {
        let mut continuation = continuation(|| assert!(!pin(suspend) && can_suspend()));
        assert_eq!(continuation.run(), Progress::Ended);
        assert!(!can_suspend());
        continuation.into_footing();
    }
}
