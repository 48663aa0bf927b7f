//! The two ways for a thread to give up its carrier.

// ANCHOR: imports
use ch01_continuations::suspend;

use crate::{current, pinning};
// ANCHOR_END: imports

// ANCHOR: park
/// Waits until this thread is unparked, unless it has been already.
///
/// It may also return for no reason, and any other wait may use up the permit. So
/// call it in a loop, and check what you are waiting for first.
pub fn park() {
    let thread = current();
    let lifecycle = thread.lifecycle();
    if lifecycle.take_permit() {
        return;
    }
    if !thread.is_virtual() {
        lifecycle.block();
    } else if pinning::is_pinned() {
        pinning::wait(&thread);
    } else {
        lifecycle.begin_park();
        suspend(); // The carrier runs other threads until this call returns.
        lifecycle.take_permit();
    }
}
// ANCHOR_END: park

// ANCHOR: yield_now
/// Lets other runnable threads have a turn. It does not touch the permit.
pub fn yield_now() {
    let thread = current();
    if thread.is_virtual() && !pinning::is_pinned() {
        thread.lifecycle().begin_yield();
        suspend();
    } else {
        std::thread::yield_now();
    }
}
// ANCHOR_END: yield_now
