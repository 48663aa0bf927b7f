//! The library's `sys`, with a kernel that has one descriptor. Each call takes a lock,
//! so it orders memory as a system call on that descriptor does.

pub(crate) mod fd {
    use std::io;
    use std::os::fd::BorrowedFd;
    use std::time::Duration;

    use crate::util::shim::Lock;

    #[derive(Clone, Copy)]
    pub(crate) enum Direction {
        Read,
        Write,
    }

    #[derive(Default)]
    struct Settings {
        nonblocking: bool,
        timeouts: [Option<Duration>; 2],
    }

    loom::lazy_static! {
        static ref KERNEL: Lock<Settings> = Lock::default();
    }

    pub(crate) fn is_standard_stream(_: BorrowedFd<'_>) -> bool {
        false
    }

    pub(crate) fn is_nonblocking(_: BorrowedFd<'_>) -> io::Result<bool> {
        Ok(KERNEL.lock().nonblocking)
    }

    pub(crate) fn set_nonblocking(_: BorrowedFd<'_>, to: bool) -> io::Result<()> {
        KERNEL.lock().nonblocking = to;
        Ok(())
    }

    pub(crate) fn timeout(_: BorrowedFd<'_>, of: Direction) -> io::Result<Option<Duration>> {
        Ok(KERNEL.lock().timeouts[of as usize])
    }

    pub(crate) fn set_timeout(
        _: BorrowedFd<'_>,
        of: Direction,
        to: Option<Duration>,
    ) -> io::Result<()> {
        KERNEL.lock().timeouts[of as usize] = to;
        Ok(())
    }
}
