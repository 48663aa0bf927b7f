//! Plain reads and writes, which are most of all calls.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::AsFd;

use super::Source;
use crate::sys::fd::{self, Direction};

impl<T: AsFd + Sync> Source<T> {
    #[inline]
    pub(crate) fn read(&self, buf: &mut [u8]) -> io::Result<usize>
    where
        for<'a> &'a T: Read,
    {
        self.call(Direction::Read, |mut io| io.read(buf))
    }

    #[inline]
    pub(crate) fn write(&self, buf: &[u8]) -> io::Result<usize>
    where
        for<'a> &'a T: Write,
    {
        self.call(Direction::Write, |mut io| io.write(buf))
    }
}

/// These ask the kernel not to wait whatever the socket's mode, so they need not keep a
/// clone from being handed out.
impl Source<TcpStream> {
    // ANCHOR: read_draining
    /// A read from a stream in which fewer bytes than were asked for show that there
    /// are no more for now. TCP is one. Unix sockets and pipes are not: their reads
    /// also stop at passed descriptors and at packets' ends.
    #[inline]
    pub(crate) fn read_draining(&self, buf: &mut [u8]) -> io::Result<usize> {
        let room = buf.len();
        let is_short = |&read: &usize| 0 < read && read < room;
        let limits = self.limits(Direction::Read);
        self.retry(limits, |io| fd::receive_now(io.as_fd(), buf), is_short)
    }
    // ANCHOR_END: read_draining

    #[cfg(target_os = "linux")]
    #[inline]
    pub(crate) fn send(&self, buf: &[u8]) -> io::Result<usize> {
        let limits = self.limits(Direction::Write);
        self.retry(limits, |io| fd::send_now(io.as_fd(), buf), |_| false)
    }

    /// macOS heeds that request only when receiving.
    #[cfg(not(target_os = "linux"))]
    #[inline]
    pub(crate) fn send(&self, buf: &[u8]) -> io::Result<usize> {
        self.write(buf)
    }
}
