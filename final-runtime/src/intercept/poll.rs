//! `poll`, `select` and `epoll_wait`. Each attempt is the same call with no time to wait.
//!
//! A call that brings a signal mask is waiting for a signal too, which only an OS thread can
//! receive. It goes to libc.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;
use std::{io, ptr, slice};

use libc::{epoll_event, fd_set, nfds_t, pollfd, sigset_t, timespec, timeval};
use smallvec::SmallVec;

use super::call::{Call, is_unready};
use super::{can_park, check, interpose_for_virtual, to_duration, to_status};
use crate::rt::io::{Hinted, Watched, directly};
use crate::rt::park::Wait;
use crate::rt::scheduler;
use crate::rt::task::{Blocker, BlockerKind};
use crate::rt::tls::interpose::{Symbol, weak_symbol};
use crate::sys::fd::{self, Direction};
use crate::time::{Instant, virtual_clock};

/// A call's timeout. A negative number of milliseconds stands for none.
fn from_millis(millis: c_int) -> Option<Duration> {
    millis.try_into().ok().map(Duration::from_millis)
}

/// Gives `None` for a call that is for libc, and `Some(None)` for one with no timeout.
///
/// # Safety
/// `timeout` is null or valid.
unsafe fn timeout_to_park(
    timeout: *const timespec,
    mask: *const sigset_t,
) -> Option<Option<Duration>> {
    (mask.is_null() && can_park()).then_some(())?;
    // SAFETY: the caller's promise is the callee's requirement.
    unsafe { timeout.as_ref() }.map_or(Some(None), |timeout| to_duration(timeout).map(Some))
}

/// The descriptors and directions that a call waits for.
type Wanted = SmallVec<[(c_int, Direction); 2]>;

/// Looking for the hints of more descriptors than this would slow the calls that need not wait.
const FEW: usize = 8;

/// Repeats `attempt` until it finds something ready, or `timeout` passes. Unless the call is
/// `for_few` descriptors, `wanted` is called only after an attempt has succeeded.
fn wait_for_any(
    timeout: Option<Duration>,
    for_few: bool,
    wanted: impl Fn() -> Wanted,
    mut attempt: impl FnMut() -> c_int,
) -> io::Result<c_int> {
    scheduler::spend_budget();
    let mut attempt = || match directly(|| check(attempt())) {
        Ok(0) => Err(fd::would_block()),
        // A signal has come while the call was not waiting.
        Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(fd::would_block()),
        result => result,
    };
    if timeout == Some(Duration::ZERO) {
        return nothing_if_timed_out(attempt());
    }
    let few = for_few.then(&wanted);
    let find = |&(fd, direction)| Hinted::find(fd, direction);
    let hints = few.as_ref().filter(|few| (1..=FEW).contains(&few.len()));
    let hints: Option<SmallVec<[_; 1]>> = hints.and_then(|few| few.iter().map(find).collect());
    let result = attempt();
    if !is_unready(&result) {
        return result;
    }
    let (wanted, began) = (few.unwrap_or_else(wanted), Instant::now());
    let first = wanted.first().map_or(-1, |&(first, _)| first);
    let mut wait = Wait::on(Blocker::new(BlockerKind::Poll, first as u64));
    wait.deadline = timeout.and_then(|timeout| began.checked_add(timeout));
    // With no descriptor the call is a sleep, which a cancellation never ends.
    if !wanted.is_empty() {
        wait = wait.cancellable();
    }
    let has_event =
        |hints: &[Hinted]| Hinted::park(hints, wait, began) && !hints.iter().any(Hinted::is_closed);
    if hints.as_deref().is_some_and(has_event) {
        let result = attempt();
        if !is_unready(&result) {
            return result;
        }
    }
    // A run of `test::run` leaves no hints, so its threads park only below.
    virtual_clock::note_awaited(wanted.iter().map(|&(fd, _)| fd));
    let mut hints = hints.into_iter().flatten();
    let watch = |(fd, direction)| {
        // SAFETY: the attempt has just found it open. It goes only to system calls.
        let fd = unsafe { BorrowedFd::borrow_raw(fd) };
        (
            hints.next().map_or_else(|| Watched::new(fd), Hinted::check),
            direction,
        )
    };
    let watched = Vec::from_iter(wanted.into_iter().map(watch));
    let result = Watched::retry_on_any(&watched, &wait, attempt);
    virtual_clock::forget_awaited();
    for (watched, direction) in watched.iter().take(FEW) {
        watched.leave_hint(*direction, began, None);
    }
    nothing_if_timed_out(result)
}

fn nothing_if_timed_out(result: io::Result<c_int>) -> io::Result<c_int> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
        result => result,
    }
}

/// # Safety
/// As for `poll`.
unsafe fn poll_parking(requests: *mut pollfd, count: nfds_t, timeout: Option<Duration>) -> c_int {
    const WRITING: i16 = libc::POLLOUT | libc::POLLWRNORM | libc::POLLWRBAND;
    let wanted = || {
        let mut wanted = Wanted::new();
        let requests = if count == 0 {
            &[][..]
        } else {
            // SAFETY: the caller has given an array of this length.
            unsafe { slice::from_raw_parts(requests, count as usize) }
        };
        for &pollfd { fd, events, .. } in requests.iter().filter(|request| request.fd >= 0) {
            // Errors and hang-ups are always reported, and come with either direction.
            if events & !WRITING != 0 || events == 0 {
                wanted.push((fd, Direction::Read));
            }
            if events & WRITING != 0 || events & libc::POLLIN == 0 {
                wanted.push((fd, Direction::Write));
            }
        }
        wanted
    };
    // SAFETY: the arguments are the caller's.
    let attempt = || unsafe { libc::poll(requests, count, 0) };
    to_status(|| {
        wait_for_any(
            timeout,
            count <= FEW as nfds_t && !requests.is_null(),
            wanted,
            attempt,
        )
    })
}

/// # Safety
/// As for `select`. `count` is not negative.
unsafe fn select_parking(count: c_int, sets: [*mut fd_set; 3], timeout: Option<Duration>) -> c_int {
    let words = (count as usize).div_ceil(u64::BITS as usize);
    // Each attempt overwrites the sets.
    let asked = sets.map(|set| {
        if set.is_null() {
            return Vec::new();
        }
        // SAFETY: a set has a bit for each of `count` descriptors, in whole words.
        unsafe { slice::from_raw_parts(set.cast::<u64>(), words) }.to_vec()
    });
    let wanted = || {
        let is_in = |set: &[u64], fd: c_int| {
            set.get(fd as usize / 64)
                .is_some_and(|word| word >> (fd % 64) & 1 == 1)
        };
        let directions = [Direction::Read, Direction::Write, Direction::Read];
        let each_set = asked.iter().zip(directions).flat_map(|(set, direction)| {
            (0..count)
                .filter(move |&fd| is_in(set, fd))
                .map(move |fd| (fd, direction))
        });
        each_set.collect()
    };
    // SAFETY: each set gets back the words that it had, and the rest is the caller's.
    let attempt = || unsafe {
        for (set, asked) in sets.iter().zip(&asked).filter(|(set, _)| !set.is_null()) {
            set.cast::<u64>()
                .copy_from_nonoverlapping(asked.as_ptr(), words);
        }
        libc::select(
            count,
            sets[0],
            sets[1],
            sets[2],
            &mut timeval {
                tv_sec: 0,
                tv_usec: 0,
            },
        )
    };
    to_status(|| wait_for_any(timeout, true, wanted, attempt))
}

/// Whether `select` can be given `count` without reading past the caller's sets. The kernel
/// reads only as far as its table of descriptors goes, and old programs count on that.
fn fits_a_set(count: c_int) -> bool {
    (0..=libc::FD_SETSIZE as c_int).contains(&count)
}

/// An epoll descriptor is readable when it has events. Executors panic if this call fails, so no
/// cancellation ends it. Gives `None` if the call is for libc.
fn epoll_parking(
    fd: c_int,
    timeout: Option<Duration>,
    take_events: impl Fn(c_int) -> c_int,
) -> Option<c_int> {
    let call = Call::on(fd, Direction::Read).filter(|_| timeout != Some(Duration::ZERO))?;
    let mut call = call
        .shown_as(BlockerKind::Poll)
        .uncancellable()
        .waiting(timeout);
    Some(to_status(|| {
        scheduler::spend_budget();
        let attempt = |fd: BorrowedFd<'_>| match check(take_events(fd.as_raw_fd()))? {
            0 => Err(fd::would_block()),
            events => Ok(events),
        };
        nothing_if_timed_out(call.retry(attempt))
    }))
}

/// glibc has had this function only since 2.35, so the system call stands in for it.
unsafe extern "C-unwind" fn epoll_pwait2(
    fd: c_int,
    events: *mut epoll_event,
    room: c_int,
    timeout: *const timespec,
    mask: *const sigset_t,
) -> c_int {
    /// The size of the kernel's signal set, which is less than libc's.
    const MASK_SIZE: usize = 8;
    let no_time = timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the arguments are the caller's, or a live local.
    unsafe {
        let call = |fd: c_int, timeout: *const timespec| {
            libc::syscall(
                libc::SYS_epoll_pwait2,
                fd,
                events,
                room,
                timeout,
                mask,
                MASK_SIZE,
            ) as c_int
        };
        timeout_to_park(timeout, mask)
            .and_then(|timeout| epoll_parking(fd, timeout, |fd| call(fd, &no_time)))
            .unwrap_or_else(|| call(fd, timeout))
    }
}

pub(super) static EPOLL_PWAIT2: &Symbol = &epoll_pwait2::SYMBOL;

mod epoll_pwait2 {
    super::weak_symbol!(epoll_pwait2, super::epoll_pwait2);
}

interpose_for_virtual! {
    fn poll(real, requests: *mut pollfd, count: nfds_t, millis: c_int) -> c_int {
        // SAFETY: the arguments are the caller's.
        unsafe { if can_park() { poll_parking(requests, count, from_millis(millis)) } else { real(requests, count, millis) } }
    }

    fn ppoll(real, requests: *mut pollfd, count: nfds_t, timeout: *const timespec, mask: *const sigset_t) -> c_int {
        // SAFETY: the arguments are the caller's.
        unsafe {
            match timeout_to_park(timeout, mask) {
                Some(timeout) => poll_parking(requests, count, timeout),
                None => real(requests, count, timeout, mask),
            }
        }
    }

    /// What `poll` becomes under `_FORTIFY_SOURCE`. `room` is the real size of the array.
    fn __poll_chk(real, requests: *mut pollfd, count: nfds_t, millis: c_int, room: usize) -> c_int {
        let fits = count as usize <= room / size_of::<pollfd>();
        // SAFETY: the arguments are the caller's.
        unsafe { if fits { libc::poll(requests, count, millis) } else { real(requests, count, millis, room) } }
    }

    fn __ppoll_chk(real, requests: *mut pollfd, count: nfds_t, timeout: *const timespec, mask: *const sigset_t, room: usize) -> c_int {
        let fits = count as usize <= room / size_of::<pollfd>();
        // SAFETY: the arguments are the caller's.
        unsafe { if fits { libc::ppoll(requests, count, timeout, mask) } else { real(requests, count, timeout, mask, room) } }
    }

    /// As on Linux, it leaves the time that remains in `timeout`.
    fn select(real, count: c_int, read: *mut fd_set, write: *mut fd_set, except: *mut fd_set, timeout: *mut timeval) -> c_int {
        // SAFETY: the arguments are the caller's.
        unsafe {
            let time = timeout.as_ref().map(|time| timespec { tv_sec: time.tv_sec, tv_nsec: time.tv_usec.saturating_mul(1000) });
            let time = timeout_to_park(time.as_ref().map_or(ptr::null(), ptr::from_ref), ptr::null());
            let Some(time) = time.filter(|_| fits_a_set(count)) else {
                return real(count, read, write, except, timeout);
            };
            let began = Instant::now();
            let status = select_parking(count, [read, write, except], time);
            if let Some(left) = time.map(|time| time.saturating_sub(began.elapsed())) {
                timeout.write(timeval { tv_sec: left.as_secs() as i64, tv_usec: left.subsec_micros().into() });
            }
            status
        }
    }

    fn pselect(real, count: c_int, read: *mut fd_set, write: *mut fd_set, except: *mut fd_set, timeout: *const timespec, mask: *const sigset_t) -> c_int {
        // SAFETY: the arguments are the caller's.
        unsafe {
            match timeout_to_park(timeout, mask).filter(|_| fits_a_set(count)) {
                Some(timeout) => select_parking(count, [read, write, except], timeout),
                None => real(count, read, write, except, timeout, mask),
            }
        }
    }

    fn epoll_wait(real, fd: c_int, events: *mut epoll_event, room: c_int, millis: c_int) -> c_int {
        // SAFETY: the arguments are the caller's.
        let call = |fd, millis| unsafe { real(fd, events, room, millis) };
        epoll_parking(fd, from_millis(millis), |fd| call(fd, 0)).unwrap_or_else(|| call(fd, millis))
    }

    fn epoll_pwait(real, fd: c_int, events: *mut epoll_event, room: c_int, millis: c_int, mask: *const sigset_t) -> c_int {
        // SAFETY: the arguments are the caller's.
        unsafe { if mask.is_null() { libc::epoll_wait(fd, events, room, millis) } else { real(fd, events, room, millis, mask) } }
    }
}
