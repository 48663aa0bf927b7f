//! [`SignalStack`].

use std::ops::Range;
use std::{io, ptr};

use super::check;

/// While this lives, the calling OS thread handles signals on a given stack.
pub(crate) struct SignalStack {
    previous: libc::stack_t,
}

impl SignalStack {
    /// # Safety
    /// `memory` is writable, and has no other use until the result is dropped.
    pub(crate) unsafe fn install(memory: Range<usize>) -> io::Result<Self> {
        let stack = libc::stack_t {
            ss_sp: ptr::with_exposed_provenance_mut(memory.start),
            ss_size: memory.len(),
            ss_flags: 0,
        };
        let mut previous = stack;
        // SAFETY: both pointers are to locals; the caller vouches for `memory`.
        check(unsafe { libc::sigaltstack(&stack, &mut previous) })?;
        // macOS checks the size even of a stack that is switched off.
        if previous.ss_flags & libc::SS_DISABLE != 0 {
            previous.ss_size = stack.ss_size;
        }
        Ok(Self { previous })
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // SAFETY: this restores what the same OS thread had: the raw pointer in
        // `previous` keeps `Self` from being sent to another.
        unsafe { libc::sigaltstack(&self.previous, ptr::null_mut()) };
    }
}
