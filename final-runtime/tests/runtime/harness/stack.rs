//! Using up stack.

use std::hint::black_box;

/// Uses `kib` KiB of stack or more.
pub(crate) fn recurse(kib: usize) -> usize {
    let mut frame = [1u8; 1024];
    black_box(&mut frame);
    match kib {
        0 => 0,
        _ => recurse(kib - 1) + usize::from(black_box(&frame)[0]),
    }
}
