//! The clock that [`Instant`] reads under [`test::run`](crate::test::run).
//!
//! Each run has one, which its carrier and each of its threads install for themselves. So
//! tests that run side by side do not share a clock.

use std::any::Any;
use std::cell::Cell;
use std::fmt::Display;
use std::net::SocketAddr;
use std::os::fd::{BorrowedFd, RawFd};
use std::time::Duration;
use std::{mem, ptr};

use rustix::fs::{FileType, Stat, fstat};
use rustix::net::{SocketType, getsockname, sockopt};

use super::Instant;
#[cfg(intercept)]
use super::adopted_panics::AdoptedPanics;
use crate::util::critical::{self, Critical};
use crate::util::shim::Lock;

thread_local!(static INSTALLED: Cell<*const VirtualClock> = const { Cell::new(ptr::null()) });

/// The time of one run, the random numbers that its threads draw, and their notes for the carrier.
pub(crate) struct VirtualClock {
    start: Start,
    now: Lock<Instant>,
    random: Lock<fastrand::Rng>,
    notes: Lock<Notes>,
    /// The addresses of the `static` locks that seem to be held by threads of the run.
    #[cfg(intercept)]
    own_locks: Lock<Vec<usize>>,
    #[cfg(intercept)]
    adopted_panics: Lock<AdoptedPanics>,
    on_deadlock: Box<dyn Fn() + Send + Sync>,
}

/// The real clocks, as the run began.
struct Start {
    instant: Instant,
    /// `instant`, as `CLOCK_MONOTONIC` gave it.
    #[cfg(intercept)]
    monotonic: Duration,
    #[cfg(intercept)]
    since_unix_epoch: Duration,
}

impl Start {
    fn now() -> Self {
        // The caller may be a thread of another run.
        let _critical = Critical::enter();
        let instant = std::time::Instant::now();
        Self {
            instant: Instant(instant),
            #[cfg(intercept)]
            monotonic: monotonic_reading(instant),
            #[cfg(intercept)]
            since_unix_epoch: super::UNIX_EPOCH.elapsed().unwrap_or_default(),
        }
    }
}

/// The reading of `CLOCK_MONOTONIC` inside `instant`, which std does not give out.
///
/// std keeps it as signed 64-bit seconds and nanoseconds. So the longest duration that can be added
/// to `instant` is what the reading lacks to the largest such time.
#[cfg(intercept)]
fn monotonic_reading(instant: std::time::Instant) -> Duration {
    const LARGEST: Duration = Duration::new(i64::MAX as u64, 999_999_999);
    let (mut fits, mut too_long) = (Duration::ZERO, Duration::MAX);
    while too_long - fits > Duration::from_nanos(1) {
        let middle = fits + (too_long - fits) / 2;
        if instant.checked_add(middle).is_some() {
            fits = middle;
        } else {
            too_long = middle;
        }
    }
    LARGEST.saturating_sub(fits)
}

/// What has happened during one turn.
#[derive(Default)]
pub(crate) struct Notes {
    /// In the order of their latest use.
    pub(crate) sockets: Vec<UsedSocket>,
    /// The descriptors of the `poll` or `select!` that the thread is in. A blocker has room for one.
    pub(crate) awaited: Vec<RawFd>,
    /// The first panic that no joiner will get.
    pub(crate) lost_panic: Option<String>,
}

/// An internet socket that a thread of the run has used. It may have been closed since.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct UsedSocket {
    pub(crate) number: RawFd,
    inode: u64,
    port: Option<(u16, bool)>,
}

impl UsedSocket {
    fn new(number: RawFd) -> Option<Self> {
        // SAFETY: it is not -1, and goes only to calls that fail if it is not open.
        let fd = (number >= 0).then(|| unsafe { BorrowedFd::borrow_raw(number) })?;
        let address = SocketAddr::try_from(getsockname(fd).ok()?).ok()?;
        let is_tcp = sockopt::socket_type(fd) == Ok(SocketType::STREAM);
        Some(Self {
            number,
            inode: fstat(fd).ok()?.st_ino,
            port: (address.port() != 0).then_some((address.port(), is_tcp)),
        })
    }

    /// The local port that it had when it was used, and whether that is a port of TCP.
    pub(crate) fn port(&self) -> Option<(u16, bool)> {
        self.port
    }

    /// The descriptor, if its number still names this socket. It is for the carrier, between turns.
    pub(crate) fn if_open(&self) -> Option<BorrowedFd<'_>> {
        // SAFETY: it is given out only if it is open, and its users do not run between turns.
        let fd = unsafe { BorrowedFd::borrow_raw(self.number) };
        let is_same = |stat: Stat| {
            stat.st_ino == self.inode && FileType::from_raw_mode(stat.st_mode) == FileType::Socket
        };
        fstat(fd).is_ok_and(is_same).then_some(fd)
    }
}

impl VirtualClock {
    pub(crate) fn new(seed: u64, on_deadlock: impl Fn() + Send + Sync + 'static) -> Self {
        let start = Start::now();
        Self {
            now: Lock::new(start.instant),
            start,
            random: Lock::new(fastrand::Rng::with_seed(seed)),
            notes: Lock::default(),
            #[cfg(intercept)]
            own_locks: Lock::default(),
            #[cfg(intercept)]
            adopted_panics: Lock::default(),
            on_deadlock: Box::new(on_deadlock),
        }
    }

    fn elapsed(&self) -> Duration {
        *self.now.lock() - self.start.instant
    }

    /// Makes this the calling thread's clock.
    ///
    /// # Safety
    /// The clock lives until the thread has ended or has called [`uninstall`].
    pub(crate) unsafe fn install(&self) {
        INSTALLED.set(self);
    }
}

pub(crate) fn uninstall() {
    INSTALLED.set(ptr::null());
}

#[inline]
fn with_installed<R>(f: impl FnOnce(&VirtualClock) -> R) -> Option<R> {
    // SAFETY: the caller of `install` keeps the clock alive.
    unsafe { INSTALLED.get().as_ref() }.map(f)
}

#[inline]
pub(crate) fn is_on() -> bool {
    !INSTALLED.get().is_null()
}

/// A number that tells the caller's run from the others that are in progress.
#[inline]
pub(crate) fn run_id() -> Option<usize> {
    is_on().then(|| INSTALLED.get().addr())
}

#[inline]
pub(super) fn now() -> Option<Instant> {
    #[cold]
    fn read(clock: &VirtualClock) -> Instant {
        *clock.now.lock()
    }
    with_installed(read)
}

/// The time since the run began, or `None` if the caller is not in a run.
pub(crate) fn elapsed() -> Option<Duration> {
    with_installed(VirtualClock::elapsed)
}

/// What `CLOCK_MONOTONIC` reads in the run.
#[cfg(intercept)]
pub(crate) fn monotonic() -> Option<Duration> {
    with_installed(|clock| clock.start.monotonic + clock.elapsed())
}

/// What `CLOCK_REALTIME` reads in the run.
#[cfg(intercept)]
pub(crate) fn since_unix_epoch() -> Option<Duration> {
    with_installed(|clock| clock.start.since_unix_epoch + clock.elapsed())
}

#[cfg(intercept)]
pub(crate) fn is_own_lock(address: usize) -> bool {
    with_installed(|clock| clock.own_locks.lock().contains(&address)) == Some(true)
}

#[cfg(intercept)]
pub(crate) fn note_own_lock(address: usize) {
    with_installed(|clock| clock.own_locks.lock().push(address));
}

/// Tells the caller's run, if it has one, that the caller uses this descriptor.
#[inline]
pub(crate) fn note_use(number: RawFd) {
    #[cold]
    fn note(clock: &VirtualClock, number: RawFd) {
        // A signal handler must not take the lock.
        if let Some(socket) = UsedSocket::new(number).filter(|_| !critical::is_inside()) {
            let sockets = &mut clock.notes.lock().sockets;
            sockets.retain(|&other| other != socket);
            sockets.push(socket);
        }
    }
    with_installed(|clock| note(clock, number));
}

/// Tells the caller's run, if it has one, that the caller is about to wait for any of these
/// descriptors. [`forget_awaited`] follows when the wait is over.
#[inline]
pub(crate) fn note_awaited(numbers: impl IntoIterator<Item = RawFd>) {
    with_installed(|clock| clock.notes.lock().awaited.extend(numbers));
}

#[inline]
pub(crate) fn forget_awaited() {
    with_installed(|clock| clock.notes.lock().awaited.clear());
}

/// Fails the caller's run, if it has one, because `thread` has panicked and nobody will join it.
#[cold]
pub(crate) fn note_lost_panic(thread: &dyn Display, payload: &(dyn Any + Send)) {
    with_installed(|clock| {
        let message = lost_panic(thread, text_of(payload));
        clock.notes.lock().lost_panic.get_or_insert(message);
    });
}

/// Does nothing if the caller is not in a run.
#[cfg(intercept)]
pub(crate) fn with_adopted_panics(f: impl FnOnce(&mut AdoptedPanics)) {
    with_installed(|clock| f(&mut clock.adopted_panics.lock()));
}

/// Follows the last turn of a run, after which no scope can pass a panic on.
pub(crate) fn check_adopted_panics() -> Result<(), String> {
    #[cfg(intercept)]
    if let Some(Some(lost)) = with_installed(|clock| clock.adopted_panics.lock().first_lost()) {
        return Err(lost);
    }
    Ok(())
}

pub(crate) fn lost_panic(thread: &dyn Display, text: &str) -> String {
    format!("a detached thread panicked: {text}\nIt was {thread}")
}

pub(crate) fn text_of(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
    text.unwrap_or("the payload is not a string")
}

pub(crate) fn take_notes() -> Notes {
    with_installed(|clock| mem::take(&mut *clock.notes.lock())).unwrap_or_default()
}

/// The run's next random number, or `None` if the caller is not in a run.
#[inline]
pub(crate) fn random_below(bound: usize) -> Option<usize> {
    with_installed(|clock| clock.random.lock().usize(..bound))
}

pub(crate) fn jump_to(then: Instant) {
    with_installed(|clock| {
        let mut now = clock.now.lock();
        *now = then.max(*now);
    });
}

/// Stands for blocking the only carrier. No other thread can run meanwhile, so only the
/// timeout can end the wait.
#[cold]
pub(crate) fn block_carrier(timeout: Option<Duration>) {
    match timeout {
        Some(timeout) => jump_to(Instant::now() + timeout),
        None => deadlock(),
    }
}

/// Reports that nothing can ever run again. It does not unwind, because the run's threads may
/// borrow from each other's stacks.
pub(crate) fn deadlock() -> ! {
    with_installed(|clock| (clock.on_deadlock)());
    let never_unparked = crate::util::shim::Parker::default();
    loop {
        never_unparked.park(None);
    }
}
