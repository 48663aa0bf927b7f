//! Calls on descriptors.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use socket2::{Domain, SockAddr, SockRef, Socket, Type};

use super::check;

/// One of the two things that a descriptor can be ready for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// Reads from a socket without waiting, whatever its mode.
#[inline(always)]
pub(crate) fn receive_now(socket: BorrowedFd<'_>, buf: &mut [u8]) -> io::Result<usize> {
    let (received, _) = rustix::net::recv(socket, buf, rustix::net::RecvFlags::DONTWAIT)?;
    Ok(received)
}

/// Writes to a socket without waiting, whatever its mode. As in std, a closed peer raises
/// no signal.
#[cfg(target_os = "linux")]
#[inline(always)]
pub(crate) fn send_now(socket: BorrowedFd<'_>, buf: &[u8]) -> io::Result<usize> {
    let flags = rustix::net::SendFlags::DONTWAIT | rustix::net::SendFlags::NOSIGNAL;
    Ok(rustix::net::send(socket, buf, flags)?)
}

/// Blocks the OS thread until `fd` may be ready, or `bell` is readable. It can return
/// early. Says whether the bell has rung.
pub(crate) fn poll(
    fd: BorrowedFd<'_>,
    direction: Direction,
    bell: Option<BorrowedFd<'_>>,
    timeout: Option<Duration>,
) -> io::Result<bool> {
    let ring = request(bell.unwrap_or(fd), Direction::Read);
    let mut requests = [request(fd, direction), ring];
    match poll_once(&mut requests[..1 + usize::from(bell.is_some())], timeout) {
        Err(error) if error.kind() != io::ErrorKind::Interrupted => Err(error),
        _ => Ok(requests[1].revents != 0),
    }
}

/// Whether a call in `direction` would return at once, if only with an error.
pub(crate) fn is_ready(fd: BorrowedFd<'_>, direction: Direction) -> io::Result<bool> {
    poll_now(&mut [request(fd, direction)])
}

fn poll_now(requests: &mut [libc::pollfd]) -> io::Result<bool> {
    loop {
        match poll_once(requests, Some(Duration::ZERO)) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

fn request(fd: BorrowedFd<'_>, direction: Direction) -> libc::pollfd {
    libc::pollfd {
        fd: fd.as_raw_fd(),
        events: match direction {
            Direction::Read => libc::POLLIN,
            Direction::Write => libc::POLLOUT,
        },
        revents: 0,
    }
}

fn poll_once(requests: &mut [libc::pollfd], timeout: Option<Duration>) -> io::Result<bool> {
    let milliseconds = timeout.map_or(-1, |timeout| {
        let rounded_up = timeout.as_nanos().div_ceil(1_000_000);
        rounded_up.try_into().unwrap_or(libc::c_int::MAX)
    });
    let count = requests.len() as libc::nfds_t;
    // SAFETY: the pointer is to as many live `pollfd`s as the count says.
    check(unsafe { libc::poll(requests.as_mut_ptr(), count, milliseconds) }).map(|ready| ready > 0)
}

#[cfg(target_os = "linux")]
pub(crate) fn is_shut_for_reading(fd: BorrowedFd<'_>) -> bool {
    let mut requests = [libc::pollfd {
        events: libc::POLLRDHUP,
        ..request(fd, Direction::Read)
    }];
    poll_now(&mut requests).is_ok() && requests[0].revents & libc::POLLRDHUP != 0
}

/// On macOS the read itself says so, in either mode.
#[cfg(not(target_os = "linux"))]
pub(crate) fn is_shut_for_reading(_: BorrowedFd<'_>) -> bool {
    false
}

/// The error that the OS gives for a call that would block.
pub(crate) fn would_block() -> io::Error {
    io::Error::from_raw_os_error(libc::EAGAIN)
}

pub(crate) fn is_standard_stream(fd: BorrowedFd<'_>) -> bool {
    fd.as_raw_fd() <= libc::STDERR_FILENO
}

/// Standard input, output or error, by its number.
pub(crate) fn standard_stream(number: libc::c_int) -> BorrowedFd<'static> {
    assert!((0..=libc::STDERR_FILENO).contains(&number));
    // SAFETY: std's rules for I/O safety keep these three open for the whole process.
    unsafe { BorrowedFd::borrow_raw(number) }
}

#[inline(never)]
pub(crate) fn duplicate(fd: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    fd.try_clone_to_owned()
}

fn status_flags(fd: BorrowedFd<'_>) -> io::Result<libc::c_int> {
    // SAFETY: the command takes no argument and changes nothing.
    check(unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_GETFL) })
}

pub(crate) fn is_nonblocking(fd: BorrowedFd<'_>) -> io::Result<bool> {
    Ok(status_flags(fd)? & libc::O_NONBLOCK != 0)
}

/// Whether `fd` is in blocking mode and open in `direction`. If not, a call that finds
/// it unready fails at once.
pub(crate) fn would_wait(fd: BorrowedFd<'_>, direction: Direction) -> io::Result<bool> {
    let only_the_other_way = match direction {
        Direction::Read => libc::O_WRONLY,
        Direction::Write => libc::O_RDONLY,
    };
    let flags = status_flags(fd)?;
    Ok(flags & libc::O_NONBLOCK == 0 && flags & libc::O_ACCMODE != only_the_other_way)
}

pub(crate) fn set_nonblocking(fd: BorrowedFd<'_>, nonblocking: bool) -> io::Result<()> {
    let flag = libc::c_int::from(nonblocking);
    // SAFETY: the request reads one `int`, which is what the pointer is to.
    check(unsafe { libc::ioctl(fd.as_raw_fd(), libc::FIONBIO, &flag) }).map(drop)
}

#[inline(never)]
pub(crate) fn timeout(fd: BorrowedFd<'_>, direction: Direction) -> io::Result<Option<Duration>> {
    match direction {
        Direction::Read => SockRef::from(&fd).read_timeout(),
        Direction::Write => SockRef::from(&fd).write_timeout(),
    }
}

#[inline(never)]
pub(crate) fn set_timeout(
    fd: BorrowedFd<'_>,
    direction: Direction,
    timeout: Option<Duration>,
) -> io::Result<()> {
    // The kernel counts microseconds, and takes zero of them for no timeout.
    let timeout = timeout.map(|timeout| timeout.max(Duration::from_micros(1)));
    match direction {
        Direction::Read => SockRef::from(&fd).set_read_timeout(timeout),
        Direction::Write => SockRef::from(&fd).set_write_timeout(timeout),
    }
}

/// Whether `fd` is a pipe that will take `len` bytes now. Linux calls a pipe writable
/// when it has a whole page free; macOS promises too little to be of use.
pub(crate) fn is_pipe_with_room(fd: BorrowedFd<'_>, len: usize) -> bool {
    #[cfg(target_os = "linux")]
    // SAFETY: the command takes no argument and changes nothing.
    let is_pipe = || unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_GETPIPE_SZ) } > 0;
    #[cfg(not(target_os = "linux"))]
    let is_pipe = || false;
    len <= libc::PIPE_BUF && is_pipe() && is_ready(fd, Direction::Write).unwrap_or(false)
}

// Linux makes a socket non-blocking as it creates it; macOS needs a second call.

#[cfg(target_os = "linux")]
#[inline(never)]
pub(crate) fn nonblocking_socket(domain: Domain, kind: Type) -> io::Result<Socket> {
    Socket::new(domain, kind.nonblocking(), None)
}

#[cfg(not(target_os = "linux"))]
#[inline(never)]
pub(crate) fn nonblocking_socket(domain: Domain, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(domain, kind, None)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

#[cfg(target_os = "linux")]
pub(crate) fn accept_nonblocking(listener: BorrowedFd<'_>) -> io::Result<(Socket, SockAddr)> {
    SockRef::from(&listener).accept4(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn accept_nonblocking(listener: BorrowedFd<'_>) -> io::Result<(Socket, SockAddr)> {
    let (socket, peer) = SockRef::from(&listener).accept()?;
    socket.set_nonblocking(true)?;
    Ok((socket, peer))
}
