//! A fiber on a pooled stack, and a way to give pages back.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::Range;

use ch01_continuations::{Fiber, Link, Status};
use ch02_freeze_thaw::Stack;

/// A fiber that owns its stack.
pub struct Worker {
    fiber: Fiber,
    /// Never returned to the pool, so that a worker may be dropped half-way.
    stack: ManuallyDrop<Stack>,
    finished: bool,
}

impl Worker {
    /// Makes a worker, which runs when resumed.
    pub fn new(body: impl FnOnce(&Link) + 'static) -> Self {
        let stack = ManuallyDrop::new(Stack::take().expect("there is a stack to be had"));
        // SAFETY: the stack is guarded, and is this fiber's for ever.
        let fiber = unsafe { Fiber::new(stack.top(), body) };
        Self {
            fiber,
            stack,
            finished: false,
        }
    }

    /// Runs the body until it suspends or finishes. Its panic becomes the caller's.
    pub fn resume(&mut self) -> Status {
        self.finished = true;
        let status = self.fiber.resume();
        self.finished = status == Status::Finished;
        status
    }

    /// The addresses that frames may use. Both ends are multiples of the page size.
    pub fn stack(&self) -> Range<usize> {
        let top = self.stack.top().addr();
        top - Stack::SIZE..top
    }

    /// Where the fiber stopped, or `None` if it has finished.
    pub fn stack_pointer(&self) -> Option<usize> {
        (!self.finished).then(|| self.fiber.stack_pointer().addr())
    }
}

/// The size of a page on this machine, in bytes.
pub fn page_size() -> usize {
    // SAFETY: this call only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

thread_local! {
    static DISCARDED: RefCell<Vec<Range<usize>>> = const { RefCell::new(Vec::new()) };
}

/// Gives the memory behind `pages` back to the kernel. The addresses stay usable.
///
/// # Safety
///
/// They must be part of a worker's stack, and hold nothing that is still needed.
pub unsafe fn discard(pages: Range<usize>) {
    let whole = |address: usize| address.is_multiple_of(page_size());
    assert!(
        whole(pages.start) && whole(pages.end),
        "{pages:#x?} is not whole pages"
    );
    // SAFETY: the caller gives up their contents.
    let result = unsafe { libc::madvise(pages.start as _, pages.len(), libc::MADV_DONTNEED) };
    assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
    DISCARDED.with_borrow_mut(|log| log.push(pages));
}

/// For the tests: what this OS thread has discarded since it last asked.
pub fn discarded() -> Vec<Range<usize>> {
    DISCARDED.take()
}
