//! Continuations that share a stack, and leave it only when they must.

// FAULT
use std::cell::Cell;
use std::rc::{Rc, Weak};
//| use std::rc::Rc;
// END

use ch01_continuations::{Fiber, Link, Status};
use ch02_freeze_thaw::Stack;

use super::given::{Frozen, freeze, thaw};

/// The stack on which [`Lazy`] continuations take turns.
pub struct RunStack {
    stack: Stack,
    // HOLE: add what a run stack must know
    running: Cell<bool>,
    /// Whose suspended frames are on the stack. Weak, so that a drop ends its claim.
    lodger: Cell<Weak<Frames>>,
    //| // your fields
    // END
}

/// A continuation whose frames are on its run stack, or else on the heap.
pub struct Lazy {
    fiber: Fiber,
    run_stack: Rc<RunStack>,
    // HOLE: add what a continuation must know
    frames: Rc<Frames>,
    ended: bool,
    //| // your fields
    // END
}

impl RunStack {
    /// Shares `stack`.
    pub fn new(stack: Stack) -> Rc<Self> {
        // HOLE: start vacant
        Rc::new(Self {
            stack,
            running: Cell::new(false),
            lodger: Cell::default(),
        })
        // END
    }
}

impl Lazy {
    /// Makes a continuation that will run on `run_stack`.
    ///
    /// # Safety
    ///
    /// Nothing may use a pointer to its locals while it is suspended.
    pub unsafe fn new(run_stack: &Rc<RunStack>, body: impl FnOnce(&Link) + 'static) -> Self {
        // HOLE: make a fiber on the run stack
        let tenancy = run_stack.occupy();
        // Even a fiber that has not started has a frame, which `Fiber::new` writes.
        tenancy.evict();
        // SAFETY: the stack is guarded and vacant, `resume` brings the frames back,
        // and the caller promises that nothing borrows from them in between.
        let fiber = unsafe { Fiber::new(run_stack.stack.top(), body) };
        let lazy = Self {
            fiber,
            run_stack: run_stack.clone(),
            frames: Rc::default(),
            ended: false,
        };
        lazy.lodge();
        lazy
        // END
    }

    /// Runs the body until it suspends or finishes. Its panic becomes the caller's.
    pub fn resume(&mut self) -> Status {
        // HOLE: get the frames on to the run stack, if they are not there, and run
        assert!(!self.ended, "resumed a finished continuation");
        let tenancy = self.run_stack.occupy();
        if let Some(frozen) = self.frames.frozen.take() {
            tenancy.evict();
            // SAFETY: nothing is running there, and the lodger has been frozen.
            unsafe { thaw(&self.run_stack.stack, frozen) };
        }
        // Assume the worst, since a panic skips the lines after the switch.
        self.run_stack.lodger.take();
        self.ended = true;
        let status = self.fiber.resume();
        if status == Status::Suspended {
            self.ended = false;
            self.lodge();
        }
        status
        // END
    }
    // FAULT

    fn lodge(&self) {
        self.frames.sp.set(self.fiber.stack_pointer());
        self.run_stack.lodger.set(Rc::downgrade(&self.frames));
    }
    // END
}
// FAULT

/// What a neighbour needs to freeze us. On the heap, so that a `Lazy` may move.
#[derive(Default)]
struct Frames {
    sp: Cell<*mut u8>,
    frozen: Cell<Option<Frozen>>,
}

/// The right to write to a run stack.
struct Tenancy<'a>(&'a RunStack);

impl RunStack {
    fn occupy(&self) -> Tenancy<'_> {
        assert!(!self.running.replace(true), "the run stack is occupied");
        Tenancy(self)
    }
}

impl Tenancy<'_> {
    fn evict(&self) {
        if let Some(lodger) = self.0.lodger.take().upgrade() {
            // SAFETY: the lodger stopped at `sp`, and nothing has run here since.
            let frozen = unsafe { freeze(&self.0.stack, lodger.sp.get()) };
            lodger.frozen.set(Some(frozen));
        }
    }
}

impl Drop for Tenancy<'_> {
    fn drop(&mut self) {
        self.0.running.set(false);
    }
}
// END
