//! The switch from a continuation back to its carrier, and what it leaves on the stack.
//!
//! Freezing has to know where a suspended stack ends, and corosensei does not say. But every
//! suspension goes through one of two functions, which are never inlined, and which give out an
//! address in their own frames. So the stack always ends within the same distance of that
//! address, and the distance is measured once.

use std::hint::black_box;
use std::io;
use std::ptr;
use std::sync::OnceLock;

use corosensei::stack::StackPointer;

use crate::rt::stack::{MIN_STACK_SIZE, StackPool};
use crate::sys::registers::Registers;

/// A continuation suspends with an address in its innermost frame.
pub(super) type Yielder = corosensei::Yielder<(), usize>;
pub(super) type Coroutine = corosensei::Coroutine<(), usize, (), StackTop>;

static BYTES_BELOW: OnceLock<usize> = OnceLock::new();

/// The address that it suspends with is that of its [`Registers`], for a backtrace.
#[inline(never)]
pub(super) fn switch_from_own_stack(yielder: &Yielder) {
    let registers = Registers::of_caller();
    yielder.suspend(ptr::from_ref(&registers).expose_provenance());
}

/// Frozen frames have no backtrace, so this frame, which is frozen too, keeps no registers.
#[inline(never)]
pub(super) fn switch_from_run_stack(yielder: &Yielder) {
    yielder.suspend(Registers::of_caller().stack);
}

/// The lowest address that a continuation needs kept, if it has suspended with `innermost`.
pub(super) fn lowest_live_address(innermost: usize) -> usize {
    innermost
        - BYTES_BELOW
            .get()
            .expect("a runtime measures the switch as it starts")
}

/// Measures how far the switch writes, unless that has been done.
pub(crate) fn measure_switch(stacks: &StackPool) -> io::Result<()> {
    if BYTES_BELOW.get().is_none() {
        let mut bytes = 0;
        for switch in [switch_from_own_stack, switch_from_run_stack] {
            // A byte that the switch writes may equal one pattern, but not both.
            for pattern in [0x55, 0xAA] {
                bytes = bytes_written(stacks, switch, pattern)?.max(bytes);
            }
        }
        BYTES_BELOW.get_or_init(|| bytes.next_multiple_of(8));
    }
    Ok(())
}

/// Fills a stack with `pattern`, suspends on it, and finds the lowest byte that has changed.
fn bytes_written(stacks: &StackPool, switch: fn(&Yielder), pattern: u8) -> io::Result<usize> {
    /// Its frame puts the switch below anything that starting the coroutine has written.
    #[inline(never)]
    fn switch_from_deeper(yielder: &Yielder, switch: fn(&Yielder)) {
        let mut padding = [0u8; 4096];
        black_box(&mut padding);
        switch(yielder);
        black_box(&padding);
    }

    let stack = stacks.take(MIN_STACK_SIZE)?;
    let (bounds, byte) = (stack.bounds(), ptr::with_exposed_provenance_mut::<u8>);
    // SAFETY: the stack is this function's, and outlives the coroutine, which is run to its end.
    let mut coroutine = unsafe {
        byte(bounds.start).write_bytes(pattern, bounds.len());
        Coroutine::with_stack(StackTop::new(bounds.end), move |yielder, ()| {
            switch_from_deeper(yielder, switch)
        })
    };
    let innermost = coroutine.resume(()).as_yield().expect("it suspends once");
    // SAFETY: the address is in the stack, every byte of which was written above.
    let has_changed = |address: &usize| unsafe { byte(*address).read_volatile() } != pattern;
    let lowest = bounds
        .into_iter()
        .find(has_changed)
        .expect("a frame was written");
    coroutine.resume(());
    Ok(innermost.saturating_sub(lowest))
}

/// All that corosensei needs of a stack. It would keep a whole one to itself.
pub(super) struct StackTop(StackPointer);

impl StackTop {
    /// # Safety
    /// `top` is a multiple of 16, and is the top of a guarded stack of the smallest size or more.
    /// That stack outlives the coroutine, and holds its frames whenever it runs.
    #[inline]
    pub(super) unsafe fn new(top: usize) -> Self {
        Self(StackPointer::new(top).expect("a mapped address"))
    }
}

// SAFETY: the caller of `new` promises all that the trait requires.
unsafe impl corosensei::stack::Stack for StackTop {
    #[inline]
    fn base(&self) -> StackPointer {
        self.0
    }

    /// On Unix the limit serves only corosensei's trap handler and sanitizer support.
    fn limit(&self) -> StackPointer {
        self.0
    }
}
