//! Standard error without std's lock, which a stuck thread may hold.

use std::fmt;
use std::io::ErrorKind;

use super::last_error;

/// It allocates nothing either, so it works in a signal handler.
pub(crate) struct RawStderr;

impl fmt::Write for RawStderr {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            // SAFETY: the pointer and length are those of a live slice.
            match unsafe { libc::write(libc::STDERR_FILENO, rest.as_ptr().cast(), rest.len()) } {
                written @ 1.. => rest = &rest[written as usize..],
                -1 if last_error().kind() == ErrorKind::Interrupted => {}
                _ => return Err(fmt::Error),
            }
        }
        Ok(())
    }
}

/// Writes in one piece. Unlike `eprint!`, it does not panic if the write fails.
pub(crate) fn print_error(message: fmt::Arguments<'_>) {
    let _ = fmt::Write::write_str(&mut RawStderr, &message.to_string());
}
