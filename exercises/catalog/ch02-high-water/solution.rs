//! How deep a stack has ever been.

use ch01_continuations::{Continuation, Status};
use ch02_freeze_thaw::Stack;

/// Runs `body` to its end on `stack`, and says how many bytes of it were needed.
pub fn high_water(stack: Stack, body: impl FnOnce() + 'static) -> usize {
    // HOLE: paint the stack, run the body, and look for the paint's edge
    const PAINT: u8 = 0xa5;
    let bottom = stack.top().wrapping_sub(Stack::SIZE);
    // SAFETY: we own the stack, nothing is on it yet, and the guard lies lower still.
    unsafe { bottom.write_bytes(PAINT, Stack::SIZE) };

    let mut continuation = Continuation::with_stack(stack, body);
    while continuation.resume() == Status::Suspended {}

    // From the bottom, because frames have gaps in them where the paint survives.
    // SAFETY: `continuation` is still alive, so the stack is not yet back in the pool.
    let painted = |offset: &usize| unsafe { bottom.add(*offset).read_volatile() } == PAINT;
    Stack::SIZE - (0..Stack::SIZE).take_while(painted).count()
    // END
}
