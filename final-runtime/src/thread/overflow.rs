//! Says which virtual thread overflowed its stack.

use std::fmt::Write;

use super::with_mounted;
use crate::continuation;
use crate::stack::guard_size;
use crate::sys::{RawStderr, signal};

/// From now on, a fault in a mounted thread's guard aborts with an explanation.
/// Other faults are handled as they were before.
pub(crate) fn report_overflows() {
    signal::hook_faults(abort_if_overflow);
}

/// Runs in a signal handler: it must not allocate or take a lock.
fn abort_if_overflow(address: usize) {
    with_mounted(|me| {
        let Some(stack) = continuation::running_stack() else {
            return;
        };
        if (stack.start - guard_size()..stack.start).contains(&address) {
            let _ = writeln!(
                RawStderr,
                "\n{} has overflowed its stack of {} KiB\n\
                 help: unless the recursion is endless, raise the size with \
                 `Builder::stack_size`, `Runtime::builder().stack_size` or VT_STACK_SIZE",
                me.birth,
                stack.len() >> 10,
            );
            std::process::abort();
        }
    });
}
