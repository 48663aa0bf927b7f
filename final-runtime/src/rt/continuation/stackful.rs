//! A continuation with a stack and a block of thread-locals.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use super::run_stack::{Copied, FramesKey, RunStack};
use super::switch::{self, Coroutine, StackTop, Yielder};
use super::{EXIT, Exit, Status};
use crate::rt::tls::Block;
use crate::sys::memory;
use crate::sys::registers::Registers;

/// The frames this close to the yielder are corosensei's, and lead off the stack.
const ROOT_FRAMES: usize = 128;

/// The stack that a continuation runs on, with its thread-locals.
pub(crate) enum StackRef<W> {
    Own(Block),
    Shared(Arc<RunStack<W>>, FramesKey),
}

impl<W> StackRef<W> {
    #[inline]
    pub(crate) fn block(&self) -> &Block {
        match self {
            Self::Own(block) => block,
            Self::Shared(run_stack, _) => run_stack.block(),
        }
    }
}

pub(super) struct Stackful<W> {
    coroutine: ManuallyDrop<Coroutine>,
    stack: ManuallyDrop<StackRef<W>>,
    /// Known from its first suspension on.
    suspension: Option<Suspension>,
}

#[derive(Clone, Copy)]
struct Suspension {
    yielder: NonNull<Yielder>,
    /// An address in its innermost frame.
    innermost: usize,
}

// SAFETY: its frames may hold values that are not `Send`, such as references into thread-locals.
// But those thread-locals are in its block, which moves with it, so to its own code it is always
// the same thread. What is tied to the OS thread itself is a C lock, and holding one pins it.
unsafe impl<W: Send> Send for Stackful<W> {}

impl<W> Stackful<W> {
    /// # Safety
    /// As for [`Continuation::new`](super::Continuation::new).
    #[inline]
    pub(super) unsafe fn new(stack: StackRef<W>, body: impl FnOnce() + Send + 'static) -> Self {
        let exit = match stack {
            StackRef::Own(_) => Exit::OwnStack,
            StackRef::Shared(..) => Exit::RunStack,
        };
        // SAFETY: `stack` is kept until the coroutine has ended. A run stack is vacant now, since
        // making a `FramesKey` vacates it, and the callers of `resume` thaw it first.
        let top = unsafe { StackTop::new(stack.block().frames().end) };
        let coroutine = switch::coroutine(top, move |yielder| {
            EXIT.set(exit(NonNull::from(yielder)));
            body();
        });
        Self {
            coroutine: ManuallyDrop::new(coroutine),
            stack: ManuallyDrop::new(stack),
            suspension: None,
        }
    }

    // ANCHOR: resume
    /// # Safety
    /// As for [`Continuation::resume`](super::Continuation::resume).
    #[inline(always)]
    pub(super) unsafe fn resume(&mut self) -> Status {
        EXIT.set(match (self.suspension, &*self.stack) {
            (None, _) => Exit::None,
            (Some(it), StackRef::Own(_)) => Exit::OwnStack(it.yielder),
            (Some(it), StackRef::Shared(..)) => Exit::RunStack(it.yielder),
        });
        // SAFETY: the block is this continuation's, or comes with the run stack that the caller
        // has locked. What runs inside it is the body, which belongs with those thread-locals.
        let mounted = unsafe { self.stack.block().mount() };
        let outcome = self.coroutine.resume(mounted.thread_pointer());
        drop(mounted);
        let exit = EXIT.replace(Exit::None);

        let (Some(innermost), Exit::OwnStack(yielder) | Exit::RunStack(yielder)) =
            (outcome.as_yield(), exit)
        else {
            return Status::Finished;
        };
        self.suspension = Some(Suspension { yielder, innermost });
        if let StackRef::Shared(run_stack, key) = &*self.stack {
            let live = self
                .live_frames()
                .expect("a compact thread parked on another library's stack");
            run_stack.note_suspended(key, live);
        }
        Status::Suspended
    }
    // ANCHOR_END: resume

    #[inline]
    pub(super) fn run_stack(&self) -> Option<&Arc<RunStack<W>>> {
        match &*self.stack {
            StackRef::Own(_) => None,
            StackRef::Shared(run_stack, _) => Some(run_stack),
        }
    }

    /// # Safety
    /// As for [`Continuation::thaw`](super::Continuation::thaw).
    pub(super) unsafe fn thaw(&self) -> Copied {
        match &*self.stack {
            // SAFETY: the caller has the run stack locked.
            StackRef::Shared(run_stack, key) if self.suspension.is_some() => unsafe {
                run_stack.thaw(key)
            },
            _ => Copied::default(),
        }
    }

    /// The addresses that it needs kept, unless it suspended from another library's stack. This
    /// reads nothing from the stack itself.
    fn live_frames(&self) -> Option<Range<usize>> {
        let (frames, innermost) = (self.stack.block().frames(), self.suspension?.innermost);
        let is_here = frames.contains(&innermost);
        is_here.then(|| switch::lowest_live_address(innermost).max(frames.start)..frames.end)
    }

    /// Starts to fetch its innermost frames and its block. This reads nothing from either.
    #[inline]
    pub(super) fn prefetch(&self) {
        const LINE: usize = 64;
        if let (Some(suspension), StackRef::Own(block)) = (self.suspension, &*self.stack) {
            let lowest = suspension.innermost - LINE;
            (0..6).for_each(|line| memory::prefetch(lowest + line * LINE));
            block.prefetch();
        }
    }

    /// As `live_frames`, if its frames are sure to be on the stack.
    fn own_live_frames(&self) -> Option<Range<usize>> {
        self.live_frames().filter(|_| self.run_stack().is_none())
    }

    pub(super) fn return_addresses(&self) -> Vec<usize> {
        let (Some(_), Some(suspension)) = (self.own_live_frames(), self.suspension) else {
            return Vec::new();
        };
        // SAFETY: on its own stack, it suspended with the address of its registers. They are in
        // its innermost frame, which is in place.
        let registers =
            unsafe { ptr::with_exposed_provenance::<Registers>(suspension.innermost).read() };
        let stack = self.stack.block().frames();
        let own_frames = registers.stack..suspension.yielder.addr().get() - ROOT_FRAMES;
        let mut addresses = Vec::new();
        let mut visit = |frame: &backtrace::Frame| {
            let is_own = own_frames.contains(&frame.sp().addr());
            addresses.extend(is_own.then(|| frame.ip().addr()));
            // The walk begins with the caller's own frames.
            is_own || addresses.is_empty() && !stack.contains(&frame.sp().addr())
        };
        // SAFETY: the borrow keeps the continuation suspended, and the walk stops at its root.
        // The system's unwinder may be used by several threads at once.
        unsafe { registers.call_from_there(&mut || backtrace::trace_unsynchronized(&mut visit)) };
        addresses
    }

    pub(super) fn discard_dead_pages(&mut self) {
        let Some(live) = self.own_live_frames() else {
            return;
        };
        let dead = self.stack.block().frames().start..live.start - live.start % memory::page_size();
        if !dead.is_empty() {
            // SAFETY: `&mut self` shows that it is suspended, and a stack holds nothing below its
            // innermost frame.
            unsafe { memory::discard(dead) };
        }
    }

    #[inline]
    pub(super) fn into_block(self) -> Option<Block> {
        assert!(self.coroutine.done(), "the continuation is still alive");
        match ManuallyDrop::into_inner(self.stack) {
            StackRef::Own(block) => Some(block),
            StackRef::Shared(run_stack, key) => {
                run_stack.forget(key);
                None
            }
        }
    }
}

#[cfg(all(test, tls_blocks))]
mod tests {
    use super::*;
    use crate::rt::continuation::{can_suspend, measure_switch, pin, suspend};
    use crate::rt::stack::{Guard, StackPool};
    use crate::rt::tls::{Support, self_test};

    fn continuation(body: fn()) -> Stackful<()> {
        let Support::Blocks { layout, .. } = self_test().unwrap() else {
            panic!("the self-test failed");
        };
        let pool = StackPool::new(64 << 10, layout.reserved_size(), Guard::Protect);
        measure_switch(&pool).unwrap();
        let block = Block::new(layout, pool.take(64 << 10).unwrap(), false).unwrap();
        // SAFETY: the stack is not shared.
        unsafe { Stackful::new(StackRef::Own(block), body) }
    }

    fn resume(continuation: &mut Stackful<()>) -> Status {
        // SAFETY: a test's thread is in no continuation, and the stack is not shared.
        unsafe { continuation.resume() }
    }

    #[test]
    fn a_pinned_continuation_does_not_suspend() {
        let mut continuation = continuation(|| assert!(!pin(|| suspend(|| ())) && can_suspend()));
        assert_eq!(resume(&mut continuation), Status::Finished);
        assert!(!can_suspend());
        continuation.into_block().unwrap().into_stack();
    }

    #[test]
    fn nothing_live_lies_below_the_live_frames() {
        let mut continuation = continuation(|| assert!(suspend(|| ())));
        assert_eq!(resume(&mut continuation), Status::Suspended);
        let dead =
            continuation.stack.block().frames().start..continuation.live_frames().unwrap().start;
        let start = std::ptr::with_exposed_provenance_mut::<u8>(dead.start);
        // SAFETY: the range is in the stack. That it is dead is what is tested.
        unsafe { start.write_bytes(0xAA, dead.len()) };
        assert_eq!(resume(&mut continuation), Status::Finished);
        continuation.into_block().unwrap().into_stack();
    }
}
