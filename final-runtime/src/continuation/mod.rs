//! Continuations: a computation on a stack of its own, which can suspend itself
//! from any depth of ordinary calls and be run again later.
//!
//! corosensei does the switch. This module adds what virtual threads need: code
//! can suspend without being handed anything, a stretch of code can be pinned,
//! and a panic in flight stays with its continuation.

mod unwinding;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::NonNull;

use corosensei::{Coroutine, CoroutineResult};

use crate::stack::Stack;
use crate::sys::{self, memory};

/// How far below [`suspend`]'s stack pointer the switch may keep live data.
/// corosensei does not reveal the exact figure; a test holds this bound.
const SWITCH_MARGIN: usize = 2048;

/// A continuation suspends with its stack pointer.
type Yielder = corosensei::Yielder<(), usize>;

thread_local! {
    /// The way out of the running continuation. There is none on a plain OS
    /// thread, in a carrier's own code, or under [`pin`].
    static EXIT: Cell<Option<NonNull<Yielder>>> = const { Cell::new(None) };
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
/// only [`Continuation::into_stack`] frees anything.
pub(crate) struct Continuation {
    coroutine: ManuallyDrop<Coroutine<(), usize, (), Stack>>,
    exit: Option<NonNull<Yielder>>,
    bounds: Range<usize>,
    stack_pointer: usize,
}

impl Continuation {
    #[inline]
    pub(crate) fn new(stack: Stack, body: impl FnOnce() + 'static) -> Self {
        let bounds = stack.bounds();
        let coroutine = Coroutine::with_stack(stack, |yielder: &Yielder, ()| {
            replace_exit(Some(NonNull::from(yielder)));
            body();
        });
        Self {
            coroutine: ManuallyDrop::new(coroutine),
            exit: None,
            stack_pointer: bounds.end,
            bounds,
        }
    }

    /// Runs the body until it suspends or ends.
    #[inline(always)]
    pub(crate) fn run(&mut self) -> Progress {
        let outer = EXIT.replace(self.exit);
        let result = self.coroutine.resume(());
        self.exit = EXIT.replace(outer);
        match result {
            CoroutineResult::Yield(stack_pointer) => {
                self.stack_pointer = stack_pointer;
                Progress::Suspended
            }
            CoroutineResult::Return(()) => Progress::Ended,
        }
    }

    /// The addresses that its frames may use. The guard lies just below.
    pub(crate) fn bounds(&self) -> Range<usize> {
        self.bounds.clone()
    }

    /// Gives back the pages that calls since returned have left below the
    /// deepest frame.
    pub(crate) fn discard_dead_pages(&mut self) {
        // Suspended from some other library's stack, it has an unknown depth here.
        if !self.bounds.contains(&self.stack_pointer) {
            return;
        }
        let lowest_live = self.stack_pointer - SWITCH_MARGIN;
        let dead = self.bounds.start..lowest_live - lowest_live % memory::page_size();
        if !dead.is_empty() {
            // SAFETY: `&mut self` shows that the body is suspended, and a stack
            // holds nothing below its pointer and the switch's margin.
            unsafe { memory::discard(dead) };
        }
    }

    /// # Panics
    /// If the body has not ended.
    #[inline]
    pub(crate) fn into_stack(self) -> Stack {
        assert!(self.coroutine.done(), "the continuation is still alive");
        ManuallyDrop::into_inner(self.coroutine).into_stack()
    }
}

/// Whether the caller is in a continuation and not pinned.
#[inline]
pub(crate) fn can_suspend() -> bool {
    exit().is_some()
}

/// Suspends the running continuation until it is run again. Returns `false` at
/// once if there is none, or it is pinned.
///
/// Always inlined: the switch is a call that a return answers, and every frame
/// between it and the user's code makes the processor mispredict a return.
#[inline(always)]
#[must_use]
pub(crate) fn suspend() -> bool {
    let Some(exit) = exit() else {
        return false;
    };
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
    unsafe { exit.as_ref() }.suspend(sys::stack_pointer());
}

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
/// closure, such as `scoped-tls`, and around callbacks from C code that does.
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
    f()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stack::{GuardKind, StackPool};

    fn stack() -> Stack {
        let pool = StackPool::new(64 << 10, GuardKind::Mprotect);
        pool.take(64 << 10).unwrap()
    }

    #[test]
    fn nothing_live_lies_below_the_switch_margin() {
        let mut continuation = Continuation::new(stack(), || {
            assert!(suspend());
        });
        assert_eq!(continuation.run(), Progress::Suspended);
        let dead = continuation.bounds.start..continuation.stack_pointer - SWITCH_MARGIN / 2;
        let start = std::ptr::with_exposed_provenance_mut::<u8>(dead.start);
        // SAFETY: the range is in the stack; that it is dead is what is tested.
        unsafe { start.write_bytes(0xAA, dead.len()) };
        assert_eq!(continuation.run(), Progress::Ended);
        continuation.into_stack();
    }

    #[test]
    fn a_pinned_continuation_does_not_suspend() {
        let mut continuation = Continuation::new(stack(), || {
            assert!(!pin(suspend));
            assert!(can_suspend());
        });
        assert_eq!(continuation.run(), Progress::Ended);
        assert!(!can_suspend());
        continuation.into_stack();
    }
}
