//! Copies of frames, counted.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::slice;

use ch02_freeze_thaw::Stack;

/// Frames on the heap.
pub struct Frozen(Vec<MaybeUninit<u8>>);

/// How often frames have been copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Copies {
    /// From a stack to the heap.
    pub freezes: usize,
    /// From the heap to a stack.
    pub thaws: usize,
}

thread_local! {
    static COPIES: Cell<Copies> = Cell::default();
}

/// Copies everything between `sp` and the top of `stack` to the heap.
///
/// # Safety
///
/// `sp` must point into `stack`, and nothing may be running there.
pub unsafe fn freeze(stack: &Stack, sp: *mut u8) -> Frozen {
    let copies = COPIES.get();
    COPIES.set(Copies {
        freezes: copies.freezes + 1,
        ..copies
    });
    // SAFETY: the caller promises that these bytes are on the stack, and at rest.
    Frozen(unsafe { slice::from_raw_parts(sp.cast(), stack.top().addr() - sp.addr()) }.to_vec())
}

/// Copies frames back to the top of `stack`.
///
/// # Safety
///
/// Nothing that is on `stack` may still be needed.
pub unsafe fn thaw(stack: &Stack, Frozen(bytes): Frozen) {
    let copies = COPIES.get();
    COPIES.set(Copies {
        thaws: copies.thaws + 1,
        ..copies
    });
    let sp = stack
        .top()
        .wrapping_sub(bytes.len())
        .cast::<MaybeUninit<u8>>();
    // SAFETY: the bytes came from a stack of this size, and the caller gives this one up.
    unsafe { sp.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
}

/// For the tests: the copies that this OS thread has made since it last asked.
pub fn copies() -> Copies {
    COPIES.take()
}
