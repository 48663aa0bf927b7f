//! A stack that grows, one segment at a time.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use ch01_continuations::{Continuation, Status, suspend};

use super::given::{ROOM, new_segment, stack_pointer};

/// Calls `body` with at least `ROOM` bytes of stack to spare.
pub fn with_room<T: 'static>(body: impl FnOnce() -> T + 'static) -> T {
    // HOLE: run the body here if there is room, and on a new segment if not
    if room_left() >= ROOM {
        return body();
    }
    let (stack, addresses) = new_segment();
    let result = Rc::new(Cell::new(None));
    let slot = result.clone();
    let mut segment = Continuation::with_stack(stack, move || slot.set(Some(body())));
    // `suspend` stops only the innermost continuation, which is ours. Pass it on.
    while resume_on(&addresses, &mut segment) == Status::Suspended {
        suspend();
    }
    result.take().expect("the body has returned")
    // END
}
// FAULT

thread_local! {
    /// The bottom and the top of the innermost segment that is being resumed.
    static SEGMENT: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// A body may start a continuation of its own, and then we are on a stack of which
/// we know nothing. So the stack pointer is checked against both ends.
fn room_left() -> usize {
    let (bottom, top) = SEGMENT.get();
    let here = stack_pointer();
    if (bottom..top).contains(&here) {
        here - bottom
    } else {
        0
    }
}

/// The thread-local is shared with every continuation on this OS thread, so it is
/// set afresh for each resume, and put back even after a panic.
fn resume_on(addresses: &Range<usize>, segment: &mut Continuation) -> Status {
    struct Restore((usize, usize));
    impl Drop for Restore {
        fn drop(&mut self) {
            SEGMENT.set(self.0);
        }
    }

    let _restore = Restore(SEGMENT.replace((addresses.start, addresses.end)));
    segment.resume()
}
// END
