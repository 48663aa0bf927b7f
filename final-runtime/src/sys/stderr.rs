//! Standard error without std's lock, which a stuck thread may hold.

use std::fmt;

use rustix::io::Errno;

/// It allocates nothing either, so it works in a signal handler.
pub(crate) struct RawStderr;

impl fmt::Write for RawStderr {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            match rustix::io::write(rustix::stdio::stderr(), rest) {
                Ok(written @ 1..) => rest = &rest[written..],
                Err(Errno::INTR) => {}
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
