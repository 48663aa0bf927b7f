//! A virtual thread as the scheduler sees it. It has a number and some memory, and no code.

use std::rc::Rc;

use crate::state::Lifecycle;
use crate::util::shim::UnsafeCell;

struct Task {
    number: u32,
    /// The library's own, for its claim.
    state: Lifecycle,
    /// Stands for the continuation. Loom fails the model if two uses of it are not ordered.
    stack: UnsafeCell<()>,
}

#[derive(Clone)]
pub(crate) struct TaskRef(Rc<Task>);

impl TaskRef {
    pub(crate) fn new(number: u32) -> Self {
        let (state, stack) = (Lifecycle::default(), UnsafeCell::new(()));
        Self(Rc::new(Task {
            number,
            state,
            stack,
        }))
    }

    pub(crate) fn is_claimed(&self) -> bool {
        self.0.state.is_claimed()
    }
}

pub(crate) struct Runnable(Rc<Task>);

impl Runnable {
    /// A thread that the caller has just woken.
    pub(crate) fn woken(number: u32) -> Self {
        Self(TaskRef::new(number).0)
    }

    pub(crate) fn claim(task: TaskRef) -> Option<Self> {
        task.0.state.claim().then_some(Self(task.0))
    }

    /// Uses the thread's stack, and gives its number.
    pub(crate) fn run(self) -> u32 {
        self.0.stack.with_mut(|_| self.0.number)
    }

    pub(crate) fn prefetch_header(&self) {}

    pub(crate) fn prefetch_frames(&self) {}

    pub(crate) fn into_raw(self) -> *mut () {
        Rc::into_raw(self.0).cast_mut().cast()
    }

    /// If a mutant takes one thread twice, the model must fail and not crash. So this leaks a
    /// reference.
    ///
    /// # Safety
    /// `raw` is from [`into_raw`](Self::into_raw).
    pub(crate) unsafe fn from_raw(raw: *mut ()) -> Self {
        // SAFETY: the reference that `into_raw` left is never given up.
        unsafe {
            Rc::<Task>::increment_strong_count(raw.cast());
            Self(Rc::from_raw(raw.cast()))
        }
    }
}
