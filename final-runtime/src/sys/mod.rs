//! Every call to the operating system that std, mio and socket2 do not make
//! for us.

pub(crate) mod fd;
pub(crate) mod memory;
pub(crate) mod signal;

use std::{fmt, io};

/// Turns the C convention of "-1, see errno" into a `Result`.
fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    match status {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// Writes to standard error in one piece. Unlike `eprint!`, it neither waits for
/// std's lock, which a stuck thread may hold, nor panics if the write fails.
pub(crate) fn print_error(message: fmt::Arguments<'_>) {
    let _ = fmt::Write::write_str(&mut signal::RawStderr, &message.to_string());
}

/// The stack pointer of the function into which this is inlined.
#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: the instruction only copies one register to another. Leaving out
    // `nostack` makes the compiler set up the whole frame first.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, preserves_flags));
    }
    pointer
}
