//! Making a call that blocks on the compensator pool, while its virtual thread parks.
//!
//! A poller cannot say when a file, a name lookup or a C library is ready.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::panic::{self, Location};
use std::sync::Arc;
use std::time::Duration;

use super::Loan;
use crate::rt::park::{self, Wait};
use crate::rt::scheduler::{BlockingCall, CallKind};
use crate::rt::task::{self, Bindings, Blocker, CancelScope, Job, Packet, amend_cancel_scope};
use crate::rt::{continuation, scheduler};
use crate::sys::interrupt::{Interrupter, claim_signal};
use crate::sys::spawn_named;
use crate::time::virtual_clock;
use crate::util::critical::Critical;

/// How soon a call is interrupted again, if it had not begun at the last try.
const BETWEEN_INTERRUPTS: Duration = Duration::from_millis(1);

/// Runs `f` where it may block an OS thread, and returns its result.
///
/// A virtual thread parks while `f` runs on the compensator pool, so its carrier
/// stays free. On an OS thread, a bound thread or a [pinned](crate::pin) one, no carrier can be
/// freed, and `f` runs in place. `f` may borrow from the caller, so on a
/// [compact](crate::Builder::spawn_compact) thread too it runs in place, pinned.
///
/// For the same reason the wait for `f` is never cancelled. But the caller's cancellation
/// and deadline apply inside `f`, which can ask with [`checkpoint`](crate::checkpoint).
///
/// ```
/// use final_runtime as vt;
///
/// vt::spawn(|| {
///     let path = std::env::temp_dir();
///     let metadata = vt::blocking(|| std::fs::metadata(&path)).unwrap();
///     assert!(metadata.is_dir());
/// })
/// .join()
/// .unwrap();
/// ```
///
/// # Panics
/// With `f`'s panic. Also if the pool has no thread and the OS refuses it one.
#[track_caller]
pub fn blocking<F, T>(f: F) -> T
where
    F: FnOnce() -> T + Send,
    T: Send,
{
    blocking_at(Location::caller(), f)
}

#[track_caller]
pub(crate) fn blocking_at<T: Send>(
    at: &'static Location<'static>,
    f: impl FnOnce() -> T + Send,
) -> T {
    if virtual_clock::is_on() {
        // `f` will run in place, but callers expect that others may run meanwhile.
        park::yield_now();
    }
    match try_blocking(CallKind::User, Blocker::blocking_call(at), f) {
        Ok(result) => result,
        Err(error) => panic!("{error}"),
    }
}

/// Makes a file call on the pool. It borrows nothing, so any kind of thread can park.
#[track_caller]
pub(crate) fn offload<T: Send + 'static>(
    call: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    offload_with((), |()| call())
}

/// [`offload`] for a call that borrows one thing.
#[track_caller]
pub(crate) fn offload_with<L: Loan, T: Send + 'static>(
    loan: L,
    call: impl FnOnce(L::Lent<'_>) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    offload_with_both(loan, (), |lent, ()| call(lent))
}

/// [`offload`] for a call that borrows two.
#[track_caller]
pub(crate) fn offload_with_both<A: Loan, B: Loan, T: Send + 'static>(
    first: A,
    second: B,
    call: impl FnOnce(A::Lent<'_>, B::Lent<'_>) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    offload_as(CallKind::File, first, second, call)
}

/// [`offload_with_both`] for any kind of call.
#[track_caller]
pub(crate) fn offload_as<A: Loan, B: Loan, T: Send + 'static>(
    kind: CallKind,
    first: A,
    second: B,
    call: impl FnOnce(A::Lent<'_>, B::Lent<'_>) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let blocker = Blocker::blocking_call(Location::caller());
    // A bound thread has no carrier to keep free.
    if !continuation::can_suspend() {
        return first.lend(|first| second.lend(|second| call(first, second)));
    }
    first.lend(|first| {
        // SAFETY: `call` borrows nothing, and the loans lead to no compact stack.
        second.lend(|second| unsafe { run_on_pool(kind, blocker, move || call(first, second)) })
    })?
}

/// Closes a descriptor whose closing may wait. If the OS refuses a thread, it is closed in place.
#[track_caller]
pub(crate) fn close_on_pool(kind: CallKind, fd: OwnedFd) {
    // A future may hold a std lock between its awaits, so a poll is not interrupted.
    if !task::is_polling() {
        let _ = offload_as(kind, (), (), |(), ()| {
            drop(fd);
            Ok(())
        });
    }
}

/// Has another OS thread make one system call that may never end, and interrupts that if `wait`
/// gives up. It serves every kind of thread. The outer error is the OS's refusal of a thread.
pub(super) fn offload_interruptibly<T: Send + 'static>(
    wait: &Wait,
    hold: Duration,
    fd: BorrowedFd<'_>,
    call: impl FnOnce(BorrowedFd<'_>) -> io::Result<T> + Send + 'static,
) -> io::Result<io::Result<T>> {
    // SAFETY: `call` borrows only a descriptor, which is a number.
    unsafe { run_cancellably(wait, hold, move || call(fd)) }
}

/// As [`offload_interruptibly`], for a call that borrows.
///
/// # Safety
/// As for [`run_on_pool`].
pub(crate) unsafe fn run_cancellably<T: Send>(
    wait: &Wait,
    hold: Duration,
    call: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<io::Result<T>> {
    // SAFETY: the caller's promise is the callee's requirement.
    let result = unsafe { run_interruptibly(wait, hold, call) }?;
    Ok(result.map_err(|error| match wait.check() {
        Err(gave_up) if error.kind() == io::ErrorKind::Interrupted => gave_up.into_error(error),
        _ => error,
    }))
}

/// As [`run_cancellably`], for a call that reports the interrupt itself.
///
/// # Safety
/// As for [`run_on_pool`].
pub(crate) unsafe fn run_interruptibly<T: Send>(
    wait: &Wait,
    hold: Duration,
    call: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    let signal = wait.can_give_up().then(claim_signal).flatten();
    let interrupter = Arc::new(Interrupter::new(signal));
    let for_call = Arc::clone(&interrupter);
    let call = move || for_call.allow(call);
    // SAFETY: the caller's promise is the callee's requirement.
    unsafe {
        run_elsewhere(CallKind::Endless, wait, hold, call, || {
            interrupter.interrupt()
        })
    }
}

/// [`blocking`] for a call that a dump shows as `blocker`, with the OS's refusal of a thread as an
/// error.
#[cfg(intercept)]
pub(crate) fn try_blocking_as<T: Send>(
    blocker: Blocker,
    f: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    let kind = match blocker.kind {
        task::BlockerKind::NameLookup => CallKind::NameLookup,
        _ => CallKind::File,
    };
    try_blocking(kind, blocker, f)
}

fn try_blocking<T: Send>(
    kind: CallKind,
    blocker: Blocker,
    f: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    // The closure may borrow from a compact thread's stack, which must then stay put.
    if task::is_compact() {
        return Ok(continuation::pin(f));
    }
    // SAFETY: the caller is not compact.
    unsafe { run_on_pool(kind, blocker, f) }
}

/// # Safety
/// If the caller is a compact thread, `f` leads to nothing on its stack.
unsafe fn run_on_pool<T: Send>(
    kind: CallKind,
    blocker: Blocker,
    f: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    // On virtual time, a seed could not say when a thread of the pool finishes. Nor does this
    // yield there, because whether a read comes here at all depends on the page cache.
    if !scheduler::can_park() || virtual_clock::is_on() {
        return Ok(f());
    }
    // SAFETY: the caller's promise is the callee's requirement.
    unsafe { run_elsewhere(kind, &Wait::on(blocker), Duration::ZERO, f, || ()) }
}

/// Returns only when `f` has. Once `wait` has given up, it calls `hurry` until then. The
/// caller keeps its carrier for up to `hold`, so that after a quick call it need not queue for one.
///
/// # Safety
/// As for [`run_on_pool`].
unsafe fn run_elsewhere<T: Send>(
    kind: CallKind,
    wait: &Wait,
    hold: Duration,
    f: impl FnOnce() -> T + Send,
    hurry: impl Fn(),
) -> io::Result<T> {
    let (bindings, cancel_scope) = (Bindings::current(), CancelScope::for_compensator());
    let call = move || amend_cancel_scope(|scope| *scope = cancel_scope, || bindings.pass_to(f));
    let packet = Arc::new(Packet::new(call, ()));
    let job: Arc<dyn Job + '_> = packet.clone();
    // SAFETY: only the lifetime changes. A refused job is dropped at once. Otherwise this function
    // waits for the closure to be gone and takes the result, so what the pool may hold for longer
    // has nothing borrowed in it.
    let job = unsafe { std::mem::transmute::<Arc<dyn Job + '_>, Arc<dyn Job>>(job) };
    // SAFETY: nothing else runs the job, and this closure is called once.
    let run = Box::new(move || unsafe {
        job.run();
        job.finish();
    });
    submit(kind, run)?;

    let mut wait = *wait;
    // SAFETY: this function is the completion's only owner.
    let result = unsafe {
        if !hold.is_zero() {
            let _pinned = Critical::enter();
            let _ = packet.completion.wait(&wait.at_most(Some(hold)));
        }
        while packet.completion.wait(&wait).is_err() {
            hurry();
            wait = Wait::on(wait.blocker).at_most(Some(BETWEEN_INTERRUPTS));
        }
        packet.completion.take_result().expect("it has finished")
    };
    Ok(result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
}

/// A caller that belongs to no runtime has no pool, and gets an OS thread for the one call.
fn submit(kind: CallKind, call: BlockingCall) -> io::Result<()> {
    let mut call = Some(call);
    let mut take = || call.take().expect("it is taken once");
    match scheduler::with_current(|scheduler| scheduler.offload(kind, take())) {
        Some(submitted) => submitted.map_err(|(_, refusal)| refusal),
        None => spawn_named("vt-compensator", take()).map(drop),
    }
}
