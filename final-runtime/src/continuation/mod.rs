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

use corosensei::Coroutine;

use crate::stack::Stack;
use crate::sys::memory;
use crate::sys::registers::Registers;

/// How far below [`suspend`]'s stack pointer the switch may keep live data.
/// corosensei does not reveal the exact figure; a test holds this bound.
const SWITCH_MARGIN: usize = 2048;

/// A continuation suspends with a pointer to its registers, which are on its stack.
type Yielder = corosensei::Yielder<(), NonNull<Registers>>;

/// The frames this close to the yielder are corosensei's, and lead off the stack.
const ROOT_FRAMES: usize = 128;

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
    coroutine: ManuallyDrop<Coroutine<(), NonNull<Registers>, (), Stack>>,
    exit: Option<NonNull<Yielder>>,
    bounds: Range<usize>,
    suspended_at: Option<NonNull<Registers>>,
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
            suspended_at: None,
            bounds,
        }
    }

    /// Runs the body until it suspends or ends.
    #[inline(always)]
    pub(crate) fn run(&mut self) -> Progress {
        let outer = EXIT.replace(self.exit);
        let result = self.coroutine.resume(());
        self.exit = EXIT.replace(outer);
        self.suspended_at = result.as_yield();
        match self.suspended_at {
            Some(_) => Progress::Suspended,
            None => Progress::Ended,
        }
    }

    /// Where it suspended, unless that was on some other library's stack.
    fn registers(&self) -> Option<Registers> {
        // SAFETY: they are in `switch_out`'s frame, which lasts until the next `run`.
        let registers = unsafe { self.suspended_at?.read() };
        self.bounds.contains(&registers.stack).then_some(registers)
    }

    /// The return addresses on its stack, innermost first. Nothing of it is run.
    pub(crate) fn backtrace(&self) -> Vec<usize> {
        let (Some(registers), Some(exit)) = (self.registers(), self.exit) else {
            return Vec::new();
        };
        let own_frames = registers.stack..exit.addr().get() - ROOT_FRAMES;
        let mut addresses = Vec::new();
        let mut visit = |frame: &backtrace::Frame| {
            let is_own = own_frames.contains(&frame.sp().addr());
            addresses.extend(is_own.then(|| frame.ip().addr()));
            // The walk begins with the caller's own frames.
            is_own || addresses.is_empty() && !self.bounds.contains(&frame.sp().addr())
        };
        // SAFETY: the borrow keeps the continuation suspended, and the walk stops at
        // its root. The system's unwinder may be used by several threads at once.
        unsafe { registers.call_from_there(&mut || backtrace::trace_unsynchronized(&mut visit)) };
        addresses
    }

    /// The addresses that its frames may use. The guard lies just below.
    pub(crate) fn bounds(&self) -> Range<usize> {
        self.bounds.clone()
    }

    /// Gives back the pages that calls since returned have left below the
    /// deepest frame.
    pub(crate) fn discard_dead_pages(&mut self) {
        let Some(registers) = self.registers() else {
            return;
        };
        let lowest_live = registers.stack - SWITCH_MARGIN;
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
    let registers = Registers::here();
    // SAFETY: `EXIT` is set only while its continuation runs, and the yielder
    // lies at the base of that continuation's stack.
    unsafe { exit.as_ref() }.suspend(NonNull::from(&registers));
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
        let dead =
            continuation.bounds.start..continuation.registers().unwrap().stack - SWITCH_MARGIN / 2;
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
