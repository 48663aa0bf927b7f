//! Says which virtual thread overflowed its stack.

use std::fmt::Write;

use super::with_current;
use crate::rt::stack::guard_size;
use crate::rt::tls;
use crate::sys::{RawStderr, signal};

/// From now on, a fault in a mounted thread's guard aborts with an explanation.
/// Other faults are handled as they were before.
pub(crate) fn report_overflows() {
    signal::hook_faults(abort_if_overflow);
}

/// Runs in a signal handler: it must not allocate or take a lock.
fn abort_if_overflow(address: usize) {
    with_current(|me| {
        let Some(stack) = tls::mounted_stack() else {
            return;
        };
        if (stack.frames.start - guard_size()..stack.frames.start).contains(&address) {
            let _ = writeln!(
                RawStderr,
                "\n{} has overflowed its stack of {} KiB\n\
                 help: unless the recursion is endless, raise the size with \
                 `Builder::stack_size`, `Runtime::builder().stack_size` or VT_STACK_SIZE",
                me.metadata,
                stack.size >> 10,
            );
            std::process::abort();
        }
    });
}
