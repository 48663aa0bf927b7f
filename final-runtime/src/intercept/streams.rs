//! `read` and `write`, on any kind of descriptor.
//!
//! A call on a regular file runs in place. If it is slow, its carrier is replaced.

use std::ffi::{c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::Duration;

use errno::{errno, set_errno};
use libc::iovec;
use rustix::fs::{FileType, OFlags};
use rustix::termios;

use super::call::{Call, count};
use super::sockets::{Buffers, receive_message, send_message};
use super::{interpose_for_virtual, to_status};
use crate::rt::io::directly;
use crate::rt::scheduler;
use crate::rt::task::BlockerKind;
use crate::sys::fd::{self, Direction};
use crate::sys::pipe;
use crate::time::virtual_clock;

/// For the numbers with each remainder, which way of making a call to try first. Each way is safe
/// on any descriptor and notices if it is the wrong one, so a guess only saves an `fstat`.
static GUESSES: [AtomicU8; 1 << 14] = [const { AtomicU8::new(NO_GUESS) }; 1 << 14];
const NO_GUESS: u8 = 0;
const SOCKET: u8 = 1;
const NON_BLOCKING: u8 = 2;
const PIPE: u8 = 3;
/// A pipe that refuses `RWF_NOWAIT`.
const OTHER_PIPE: u8 = 4;

#[inline]
fn guess_for(fd: c_int) -> &'static AtomicU8 {
    &GUESSES[fd as usize % GUESSES.len()]
}

/// Comes before `fd` is closed or replaced.
#[inline]
pub(super) fn forget_pipe(fd: c_int) {
    if matches!(guess_for(fd).load(Relaxed), PIPE | OTHER_PIPE) {
        guess_for(fd).store(NO_GUESS, Relaxed);
    }
}

/// Gives `None` if the call is for libc.
///
/// # Safety
/// As for `readv` or `writev`.
#[inline]
unsafe fn transfer(
    fd: c_int,
    direction: Direction,
    first: *const iovec,
    count: c_int,
) -> Option<isize> {
    let mut call = Call::on(fd, direction)?;
    let is_valid = !first.is_null() && (1..=libc::UIO_MAXIOV).contains(&count);
    let buffers = is_valid.then_some(Buffers {
        first,
        count: count as usize,
    })?;
    let guess = guess_for(fd);
    // SAFETY: the arguments are the caller's.
    let (len, on_socket) = unsafe {
        let on_socket = move |call: &mut Call<'_>| match direction {
            Direction::Read => receive_message(call, &mut buffers.to_message(), 0),
            Direction::Write => send_message(call, &buffers.to_message(), 0),
        };
        (buffers.len(), on_socket)
    };
    let is_empty = len == 0;
    match guess.load(Relaxed) {
        // A wrong guess costs a second call's budget, and a seed must not depend on that.
        _ if virtual_clock::is_on() => {}
        SOCKET if !is_empty => {
            let before = errno();
            let result = on_socket(&mut call);
            set_errno(before);
            // A cancellation comes before the first attempt, and must not fail a call on a file.
            let is_wrong = |error: &io::Error| match error.raw_os_error() {
                Some(number) => number == libc::ENOTSOCK,
                None => file_type(fd).is_some_and(|it| it != FileType::Socket),
            };
            if !result.as_ref().is_err_and(is_wrong) {
                return Some(to_status(|| result));
            }
            call = Call::on(fd, direction)?;
        }
        NON_BLOCKING if !call.is_blocking() => {
            scheduler::spend_budget();
            return None;
        }
        PIPE if direction == Direction::Write && (1..=fd::PIPE_BUF).contains(&len) => {
            // SAFETY: the arguments are the caller's.
            if let Some(status) = unsafe { write_if_room(fd, buffers, guess) } {
                return Some(status);
            }
        }
        _ => {}
    }
    let file_type = file_type(fd)?;
    let next_guess = match file_type {
        FileType::Socket => SOCKET,
        FileType::Fifo if guess.load(Relaxed) == OTHER_PIPE => OTHER_PIPE,
        FileType::Fifo if pipe::checks_flags() => PIPE,
        // These are eventfds and their like, with which event loops wake themselves.
        FileType::Unknown if !call.is_blocking() => NON_BLOCKING,
        _ => NO_GUESS,
    };
    if guess.load(Relaxed) != next_guess {
        guess.store(next_guess, Relaxed);
    }
    match file_type {
        _ if is_on_disk(file_type) => {
            scheduler::spend_budget();
            None
        }
        // A call for no bytes never waits.
        _ if is_empty => None,
        FileType::Socket => Some(to_status(|| on_socket(&mut call))),
        // SAFETY: the arguments are the caller's.
        _ => Some(to_status(|| unsafe {
            Stream { buffers, file_type }.transfer(call)
        })),
    }
}

/// Makes a write that is right on any descriptor that has room for it. Gives `None` if it has
/// written nothing, and the call should be made in the usual way.
///
/// # Safety
/// As for `writev`.
unsafe fn write_if_room(fd: c_int, buffers: Buffers, guess: &AtomicU8) -> Option<isize> {
    scheduler::spend_budget();
    let before = errno();
    // SAFETY: the buffers are the caller's, or parts of those.
    unsafe {
        let done = buffers.transfer(fd, Direction::Write, libc::RWF_NOWAIT);
        if done < 0 {
            let is_refused = matches!(errno().0, libc::EAGAIN | libc::EOPNOTSUPP | libc::EINVAL);
            if errno().0 == libc::EOPNOTSUPP {
                guess.store(OTHER_PIPE, Relaxed);
            }
            if is_refused {
                set_errno(before);
            }
            return (!is_refused).then_some(done);
        }
        if done as usize == buffers.len() {
            return Some(done);
        }
        // A pipe takes such a write whole, so the number has been given to something else unseen.
        guess.store(NO_GUESS, Relaxed);
        let rest = buffers.after(done as usize, usize::MAX);
        let more = libc::writev(fd, rest.as_ptr(), rest.len() as c_int);
        set_errno(before);
        Some(done + more.max(0))
    }
}

/// Gives `None` if `fd` is not open.
fn file_type(fd: c_int) -> Option<FileType> {
    // SAFETY: it is not -1, and goes only to a call that fails if it is not open.
    let fd = (fd >= 0).then(|| unsafe { BorrowedFd::borrow_raw(fd) })?;
    Some(FileType::from_raw_mode(rustix::fs::fstat(fd).ok()?.st_mode))
}

/// Whether a file of this type is always ready.
pub(super) fn is_on_disk(file_type: FileType) -> bool {
    matches!(
        file_type,
        FileType::RegularFile | FileType::Directory | FileType::BlockDevice
    )
}

/// A call on a pipe, a device, or a descriptor such as an eventfd. The buffers are valid for it.
#[derive(Clone, Copy)]
struct Stream {
    buffers: Buffers,
    file_type: FileType,
}

impl Stream {
    /// # Safety
    /// As for `readv` or `writev`.
    unsafe fn transfer(self, mut call: Call<'_>) -> io::Result<isize> {
        let fills_pipe = call.direction() == Direction::Write && self.file_type == FileType::Fifo;
        // SAFETY: the caller's promise is the callees' requirement.
        unsafe {
            call.transfer(
                |call, done| self.step(call, done),
                |done| fills_pipe && done < self.buffers.len(),
            )
        }
    }

    /// # Safety
    /// As for `transfer`.
    unsafe fn step(self, call: &mut Call<'_>, done: usize) -> io::Result<usize> {
        let direction = call.direction();
        let vectored = |fd: BorrowedFd<'_>, most: usize, flags| {
            // SAFETY: the buffers are the caller's, or parts of those.
            count(directly(|| unsafe {
                let rest = (done > 0 || most < usize::MAX).then(|| self.buffers.after(done, most));
                let buffers = rest.as_deref().map_or(self.buffers, Buffers::of);
                buffers.transfer(fd.as_raw_fd(), direction, flags)
            }))
        };
        // With this flag a device such as `/dev/urandom` may give fewer bytes than it has.
        if self.file_type != FileType::CharacterDevice && pipe::checks_flags() {
            match call.retry(|fd| vectored(fd, usize::MAX, libc::RWF_NOWAIT)) {
                Err(error) if error.raw_os_error() == Some(libc::EOPNOTSUPP) => {}
                result => return result,
            }
        }
        if direction == Direction::Read && self.file_type == FileType::Fifo {
            // SAFETY: the caller's promise is the callee's requirement.
            match call.retry(|fd| unsafe { read_fifo_now(fd, self.buffers) }) {
                // gVisor lacks that system call, and another sandbox may forbid it.
                Err(error) if matches!(error.raw_os_error(), Some(libc::ENOSYS | libc::EPERM)) => {}
                result => return result,
            }
            if !fd::is_ready(call.fd(), direction)? && pipe::is_at_end(call.fd()).unwrap_or(false) {
                return Ok(0);
            }
        }
        if !call.is_blocking() || direction == Direction::Read && fd::times_its_own_reads(call.fd())
        {
            return vectored(call.fd(), usize::MAX, 0);
        }
        if direction == Direction::Write && self.file_type == FileType::Fifo {
            // SAFETY: the caller's promise is the callee's requirement.
            let len = unsafe { self.buffers.len() };
            // A pipe keeps a small write in one piece.
            let least = if len <= fd::PIPE_BUF { len } else { 1 };
            loop {
                call.retry(|fd| pipe::expect_room(fd, least).map(|()| 0))?;
                let turn = call.take_turn()?;
                if pipe::expect_room(turn.fd(), least).is_ok() {
                    return vectored(turn.fd(), pipe::certain_room(turn.fd()).max(least), 0);
                }
            }
        }
        // A terminal that is ready may have room for only one byte. If its reader may be a virtual
        // thread of this process, the rest of the write must not hold the carrier.
        let may_block = direction == Direction::Write
            && !fd::is_standard_stream(call.fd())
            && self.file_type == FileType::CharacterDevice
            && termios::isatty(call.fd());
        let finish = |fd: BorrowedFd<'_>| vectored(fd, usize::MAX, 0);
        if may_block {
            let no_hold = |_: BorrowedFd<'_>| Duration::ZERO;
            // SAFETY: a write keeps nothing for its thread.
            return unsafe { call.finish_on_pool(BlockerKind::TerminalWrite, no_hold, finish) };
        }
        finish(call.take_turn()?.fd())
    }
}

/// Reads from a named FIFO without waiting. It has no `RWF_NOWAIT`, and `poll` does not report the
/// end of one that has never had a writer. Gives `ENOSYS` if the descriptor can also write, since
/// `vmsplice` would then do that.
///
/// # Safety
/// As for `readv`.
unsafe fn read_fifo_now(fd: BorrowedFd<'_>, buffers: Buffers) -> io::Result<usize> {
    if rustix::fs::fcntl_getfl(fd)? & OFlags::ACCMODE != OFlags::RDONLY {
        return Err(io::Error::from_raw_os_error(libc::ENOSYS));
    }
    let (fd, flags) = (fd.as_raw_fd(), libc::SPLICE_F_NONBLOCK);
    // SAFETY: on a reading end, the call copies into the buffers as `readv` does.
    count(unsafe { libc::vmsplice(fd, buffers.first, buffers.count, flags) })
}

interpose_for_virtual! {
    fn read(real, fd: c_int, iov_base: *mut c_void, iov_len: usize) -> isize {
        let buffer = iovec { iov_base, iov_len };
        // SAFETY: the arguments are the caller's.
        unsafe { transfer(fd, Direction::Read, &buffer, 1).unwrap_or_else(|| real(fd, iov_base, iov_len)) }
    }

    fn write(real, fd: c_int, iov_base: *mut c_void, iov_len: usize) -> isize {
        let buffer = iovec { iov_base, iov_len };
        // SAFETY: the arguments are the caller's.
        unsafe { transfer(fd, Direction::Write, &buffer, 1).unwrap_or_else(|| real(fd, iov_base, iov_len)) }
    }

    fn readv(real, fd: c_int, buffers: *const iovec, count: c_int) -> isize {
        // SAFETY: the arguments are the caller's.
        unsafe { transfer(fd, Direction::Read, buffers, count).unwrap_or_else(|| real(fd, buffers, count)) }
    }

    fn writev(real, fd: c_int, buffers: *const iovec, count: c_int) -> isize {
        // SAFETY: the arguments are the caller's.
        unsafe { transfer(fd, Direction::Write, buffers, count).unwrap_or_else(|| real(fd, buffers, count)) }
    }

    /// What `read` becomes under `_FORTIFY_SOURCE`. `room` is the real size of the buffer.
    fn __read_chk(real, fd: c_int, buffer: *mut c_void, len: usize, room: usize) -> isize {
        // SAFETY: the arguments are the caller's.
        unsafe { if len <= room { libc::read(fd, buffer, len) } else { real(fd, buffer, len, room) } }
    }
}
