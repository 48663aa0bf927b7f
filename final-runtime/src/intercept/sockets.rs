//! Sending and receiving on sockets. Each attempt has `MSG_DONTWAIT`, so the mode stays as it is.

use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::{io, slice};

use libc::{MSG_DONTWAIT, MSG_NOSIGNAL, MSG_PEEK, MSG_WAITALL, iovec, msghdr, sockaddr, socklen_t};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::net::{SocketType, sockopt};

use super::call::{Call, count, is_unready};
use super::{interpose_for_virtual, settings, to_status};
use crate::sys::fd::Direction;
use crate::sys::socket::is_shut_for_reading;

/// The buffers of a vectored call.
#[derive(Clone, Copy)]
pub(super) struct Buffers {
    pub(super) first: *const iovec,
    pub(super) count: usize,
}

impl Buffers {
    /// Makes one system call with `flags`, at the file's own offset.
    ///
    /// # Safety
    /// As for `readv` or `writev`.
    #[inline]
    pub(super) unsafe fn transfer(self, fd: c_int, direction: Direction, flags: c_int) -> isize {
        let call = match direction {
            Direction::Read => libc::preadv2,
            Direction::Write => libc::pwritev2,
        };
        // SAFETY: the caller's promise is the callee's requirement.
        unsafe { call(fd, self.first, self.count as c_int, -1, flags) }
    }

    pub(super) fn of(buffers: &[iovec]) -> Self {
        Self {
            first: buffers.as_ptr(),
            count: buffers.len(),
        }
    }

    /// # Safety
    /// The array is valid, as it is once the kernel has moved a byte for it.
    unsafe fn as_slice(&self) -> &[iovec] {
        // SAFETY: the caller's promise is the callee's requirement.
        unsafe { slice::from_raw_parts(self.first, self.count) }
    }

    /// # Safety
    /// As for `as_slice`.
    pub(super) unsafe fn len(self) -> usize {
        // SAFETY: the caller's promise is the callee's requirement.
        unsafe { self.as_slice() }
            .iter()
            .fold(0, |sum, buffer| sum.saturating_add(buffer.iov_len))
    }

    /// Up to `most` of the bytes that come after the first `done`.
    ///
    /// # Safety
    /// As for `as_slice`.
    pub(super) unsafe fn after(self, mut done: usize, mut most: usize) -> Vec<iovec> {
        let trim = |buffer: &iovec| {
            let skipped = done.min(buffer.iov_len);
            let iov_len = most.min(buffer.iov_len - skipped);
            (done, most) = (done - skipped, most - iov_len);
            (iov_len > 0).then(|| iovec {
                iov_base: buffer.iov_base.wrapping_byte_add(skipped),
                iov_len,
            })
        };
        // SAFETY: the caller's promise is the callee's requirement.
        unsafe { self.as_slice() }.iter().filter_map(trim).collect()
    }

    pub(super) fn in_message(message: &msghdr) -> Self {
        Self {
            first: message.msg_iov,
            count: message.msg_iovlen,
        }
    }

    /// A message with no address and no control data.
    pub(super) fn to_message(self) -> msghdr {
        // SAFETY: zero is a value of every field.
        let empty = unsafe { std::mem::zeroed() };
        msghdr {
            msg_iov: self.first.cast_mut(),
            msg_iovlen: self.count,
            ..empty
        }
    }
}

/// Gives `None` if the call is for libc: it never waits, or has to hold the carrier.
#[inline(always)]
pub(super) fn call_with(fd: c_int, direction: Direction, flags: c_int) -> Option<Call<'static>> {
    let is_for_libc = flags & (MSG_DONTWAIT | libc::MSG_ERRQUEUE | libc::MSG_FASTOPEN) != 0
        || direction == Direction::Read && flags & libc::MSG_OOB != 0;
    if is_for_libc {
        None
    } else if flags & MSG_PEEK == 0 {
        Call::on(fd, direction)
    } else {
        // Peeking attempts would not add up.
        Call::on(fd, direction).filter(|call| least_to_receive(call, flags) == 1)
    }
}

/// How many bytes a blocking receive waits for, if its buffers have room for them. The number may
/// be closed during a wait, so this is asked before the first.
#[inline]
fn least_to_receive(call: &Call<'_>, flags: c_int) -> usize {
    let least = match flags & MSG_WAITALL {
        0 => settings::low_water_mark(call.fd()),
        _ => usize::MAX,
    };
    if least > 1 && sockopt::socket_type(call.fd()) == Ok(SocketType::STREAM) {
        least
    } else {
        1
    }
}

/// `attempt` gets the descriptor and the bytes that have come so far. `len` is called only after
/// a success.
#[inline]
fn receive(
    call: &mut Call<'_>,
    flags: c_int,
    len: impl Fn() -> usize,
    attempt: impl Fn(c_int, usize) -> isize,
) -> io::Result<isize> {
    let least = least_to_receive(call, flags);
    let step = |call: &mut Call<'_>, done| {
        let is_short =
            |&read: &usize| flags & MSG_PEEK == 0 && least == 1 && read > 0 && read < len();
        let attempt = receiving(|fd| {
            // An attempt would take the error, which the kernel keeps for the next call.
            if done > 0 && has_only_a_reset(fd) {
                return Ok(0);
            }
            count(attempt(fd.as_raw_fd(), done))
        });
        call.retry_draining(attempt, is_short)
    };
    call.transfer(step, |done| done < least && done < len())
}

/// After a shutdown, a datagram socket ends only a call that would block. This does that for
/// `attempt`.
#[inline]
pub(super) fn receiving(
    attempt: impl Fn(BorrowedFd<'_>) -> io::Result<usize>,
) -> impl FnMut(BorrowedFd<'_>) -> io::Result<usize> {
    let mut has_waited = false;
    move |fd| {
        let result = attempt(fd);
        let has_ended = is_unready(&result)
            && std::mem::replace(&mut has_waited, true)
            && is_shut_for_reading(fd);
        if !has_ended {
            return result;
        }
        // The last bytes may have come between the attempt and the shutdown.
        let last = attempt(fd);
        if is_unready(&last) { Ok(0) } else { last }
    }
}

/// The events that `poll` reports without being asked: an error, and a hang-up.
pub(super) fn failure_of(socket: BorrowedFd<'_>) -> PollFlags {
    let mut requests = [PollFd::from_borrowed_fd(socket, PollFlags::empty())];
    let _ = rustix::event::poll(&mut requests, Some(&Timespec::default()));
    requests[0].revents()
}

/// Whether the connection has failed, and no bytes are left to read before that error.
fn has_only_a_reset(socket: BorrowedFd<'_>) -> bool {
    failure_of(socket) == PollFlags::ERR | PollFlags::HUP
        && rustix::io::ioctl_fionread(socket) == Ok(0)
}

/// `attempt` gets the descriptor, the bytes that have gone so far, and the flags to add.
///
/// # Safety
/// `to` has two bytes at least.
#[inline]
unsafe fn send_all(
    call: &mut Call<'_>,
    to: Option<*const sockaddr>,
    len: impl Fn() -> usize,
    attempt: impl Fn(c_int, usize, c_int) -> isize,
) -> io::Result<isize> {
    // SAFETY: an address begins with its family.
    let is_to_unix = to.is_some_and(|to| unsafe { is_unix(to) });
    let step = |call: &mut Call<'_>, done| {
        // The kernel raises no signal in a call that has sent something.
        let flags = MSG_DONTWAIT | if done > 0 { MSG_NOSIGNAL } else { 0 };
        let attempt = |fd: BorrowedFd<'_>| count(attempt(fd.as_raw_fd(), done, flags));
        // The sender's readiness says nothing of the room at a Unix socket that it names.
        if is_to_unix {
            call.retry_with_backoff(attempt)
        } else {
            call.retry(attempt)
        }
    };
    call.transfer(step, |done| done < len())
}

/// # Safety
/// The address has two bytes at least.
pub(super) unsafe fn is_unix(address: *const sockaddr) -> bool {
    // SAFETY: an address begins with its family.
    c_int::from(unsafe { address.cast::<libc::sa_family_t>().read_unaligned() }) == libc::AF_UNIX
}

fn destination(address: *const sockaddr, len: socklen_t) -> Option<*const sockaddr> {
    (!address.is_null() && len >= 2).then_some(address)
}

/// # Safety
/// As for `recvmsg`.
pub(super) unsafe fn receive_message(
    call: &mut Call<'_>,
    message: *mut msghdr,
    flags: c_int,
) -> io::Result<isize> {
    // SAFETY: the arguments are the caller's. The message is read only after a success. An
    // attempt is in a critical section, so it goes on to libc.
    unsafe {
        let attempt = |fd, done| {
            if done == 0 {
                return libc::recvmsg(fd, message, flags | MSG_DONTWAIT);
            }
            let rest = Buffers::in_message(&*message).after(done, usize::MAX);
            libc::recvmsg(
                fd,
                &mut Buffers::of(&rest).to_message(),
                flags | MSG_DONTWAIT,
            )
        };
        receive(
            call,
            flags,
            || Buffers::in_message(&*message).len(),
            attempt,
        )
    }
}

/// # Safety
/// As for `sendmsg`.
pub(super) unsafe fn send_message(
    call: &mut Call<'_>,
    message: &msghdr,
    flags: c_int,
) -> io::Result<isize> {
    let (buffers, to) = (
        Buffers::in_message(message),
        destination(message.msg_name.cast(), message.msg_namelen),
    );
    // SAFETY: the arguments are the caller's. The buffers are read only after a success.
    unsafe {
        // Control data goes with the first byte only.
        let attempt = |fd, done, more_flags| {
            if done == 0 {
                return libc::sendmsg(fd, message, flags | more_flags);
            }
            let rest = buffers.after(done, usize::MAX);
            libc::sendmsg(fd, &Buffers::of(&rest).to_message(), flags | more_flags)
        };
        send_all(call, to, || buffers.len(), attempt)
    }
}

interpose_for_virtual! {
    fn recv(real, fd: c_int, buffer: *mut c_void, len: usize, flags: c_int) -> isize {
        // SAFETY: the arguments are the caller's, and each attempt is for the rest of the buffer.
        let call_from = |fd, done, flags| unsafe { real(fd, buffer.wrapping_byte_add(done), len - done, flags) };
        match call_with(fd, Direction::Read, flags) {
            Some(mut call) => to_status(|| receive(&mut call, flags, || len, |fd, done| call_from(fd, done, flags | MSG_DONTWAIT))),
            None => call_from(fd, 0, flags),
        }
    }

    fn recvfrom(real, fd: c_int, buffer: *mut c_void, len: usize, flags: c_int, from: *mut sockaddr, from_len: *mut socklen_t) -> isize {
        // SAFETY: as in `recv`.
        let call_from = |fd, done, flags| unsafe {
            real(fd, buffer.wrapping_byte_add(done), len - done, flags, from, from_len)
        };
        match call_with(fd, Direction::Read, flags) {
            Some(mut call) => to_status(|| receive(&mut call, flags, || len, |fd, done| call_from(fd, done, flags | MSG_DONTWAIT))),
            None => call_from(fd, 0, flags),
        }
    }

    fn recvmsg(real, fd: c_int, message: *mut msghdr, flags: c_int) -> isize {
        // SAFETY: the arguments are the caller's.
        unsafe {
            // Control data may come with any byte, so a call that collects it cannot be split.
            let can_split = |call: &Call<'_>| message.as_ref().is_some_and(|it| it.msg_controllen == 0) || least_to_receive(call, flags) == 1;
            match call_with(fd, Direction::Read, flags) {
                Some(mut call) if can_split(&call) => to_status(|| receive_message(&mut call, message, flags)),
                _ => real(fd, message, flags),
            }
        }
    }

    fn send(real, fd: c_int, buffer: *const c_void, len: usize, flags: c_int) -> isize {
        // SAFETY: as in `recv`.
        unsafe {
            let attempt = |fd, done, more| real(fd, buffer.wrapping_byte_add(done), len - done, flags | more);
            match call_with(fd, Direction::Write, flags) {
                Some(mut call) => to_status(|| send_all(&mut call, None, || len, attempt)),
                None => attempt(fd, 0, 0),
            }
        }
    }

    fn sendto(real, fd: c_int, buffer: *const c_void, len: usize, flags: c_int, to: *const sockaddr, to_len: socklen_t) -> isize {
        // SAFETY: as in `recv`.
        unsafe {
            let attempt = |fd, done, more| real(fd, buffer.wrapping_byte_add(done), len - done, flags | more, to, to_len);
            match call_with(fd, Direction::Write, flags) {
                Some(mut call) => to_status(|| send_all(&mut call, destination(to, to_len), || len, attempt)),
                None => attempt(fd, 0, 0),
            }
        }
    }

    fn sendmsg(real, fd: c_int, message: *const msghdr, flags: c_int) -> isize {
        crate::intercept::new_socket::note_sharing();
        // SAFETY: the arguments are the caller's.
        unsafe {
            match call_with(fd, Direction::Write, flags) {
                Some(mut call) if !message.is_null() => to_status(|| send_message(&mut call, &*message, flags)),
                _ => real(fd, message, flags),
            }
        }
    }

    /// What `recv` becomes under `_FORTIFY_SOURCE`. `room` is the real size of the buffer.
    fn __recv_chk(real, fd: c_int, buffer: *mut c_void, len: usize, room: usize, flags: c_int) -> isize {
        // SAFETY: the arguments are the caller's.
        unsafe { if len <= room { libc::recv(fd, buffer, len, flags) } else { real(fd, buffer, len, room, flags) } }
    }

    fn __recvfrom_chk(real, fd: c_int, buffer: *mut c_void, len: usize, room: usize, flags: c_int, from: *mut sockaddr, from_len: *mut socklen_t) -> isize {
        // SAFETY: the arguments are the caller's.
        unsafe {
            if len <= room {
                libc::recvfrom(fd, buffer, len, flags, from, from_len)
            } else {
                real(fd, buffer, len, room, flags, from, from_len)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::io::Write;
    use std::os::fd::AsFd;
    use std::os::unix::net::UnixStream;

    use super::*;
    use crate::sys::fd::Attempt;
    use crate::sys::socket;

    #[test]
    fn bytes_that_come_with_the_end_just_after_an_attempt_are_received() {
        let (near, far) = UnixStream::pair().unwrap();
        let closes_after_attempt = Cell::new(None::<UnixStream>);
        let mut attempt = receiving(|fd| {
            let result = socket::receive(fd, &mut [0; 8], Attempt::Now);
            if let Some(mut far) = closes_after_attempt.take() {
                far.write_all(b"last").unwrap();
                far.shutdown(std::net::Shutdown::Write).unwrap();
            }
            result
        });
        assert!(is_unready(&attempt(near.as_fd())));
        closes_after_attempt.set(Some(far));
        let mut counts = (0..3).filter_map(|_| attempt(near.as_fd()).ok());
        assert_eq!([counts.next(), counts.next()], [Some(4), Some(0)]);
    }
}
