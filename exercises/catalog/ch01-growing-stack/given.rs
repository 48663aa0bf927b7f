//! Segments, and where on a stack we are.

use std::cell::Cell;
use std::hint::black_box;
use std::ops::Range;

pub use corosensei::stack::DefaultStack;
use corosensei::stack::Stack;

/// The stack that `with_room` promises to its body, in bytes.
pub const ROOM: usize = 64 * 1024;
/// The size of a segment, in bytes.
pub const SEGMENT: usize = 256 * 1024;

thread_local! {
    static MADE: Cell<usize> = const { Cell::new(0) };
}

/// A stack for `Continuation::with_stack`, and the addresses that it covers.
pub fn new_segment() -> (DefaultStack, Range<usize>) {
    MADE.set(MADE.get() + 1);
    let stack = DefaultStack::new(SEGMENT).expect("there is memory for a segment");
    let top = stack.base().get();
    (stack, top - SEGMENT..top)
}

/// How many segments this OS thread has made.
pub fn segments_made() -> usize {
    MADE.get()
}

/// An address just below the caller's frame.
#[inline(never)]
pub fn stack_pointer() -> usize {
    let local = 0_u8;
    black_box(&raw const local).addr()
}
