//! The compensator pool: OS threads that block so that carriers need not.
//!
//! A poller cannot say when a file, a name lookup or a C library is ready. Such a
//! call runs on a pool thread while its virtual thread parks.

mod linger;
mod loan;
mod pool;

use std::io;
use std::panic::{self, Location};
use std::sync::Arc;

use crate::cancel::Bequest;
use crate::continuation;
use crate::runtime::{self, Core};
use crate::spawn::{JoinHandle, Packet};
use crate::thread::{self, Bindings, Blocker, Task, Wait};
pub(crate) use loan::Loan;
pub(crate) use pool::Pool;
use pool::Staff;

/// A task that has not run. Having one is the right to run it.
pub(crate) struct Job(Arc<dyn Task>);

impl Staff<Job> for Arc<Core> {
    #[inline(never)]
    fn start_worker(&self) -> io::Result<()> {
        self.start_os_thread("vt-compensator".into(), |core| core.compensator.work(core))
            .map(drop)
    }

    fn run(&self, job: Job) {
        // SAFETY: a task is wrapped in one `Job`, which this consumes.
        unsafe {
            job.0.run();
            job.0.finish();
        }
    }

    fn rest(&self, likely: impl Fn() -> bool, park: impl FnOnce()) {
        linger::unless_summoned_soon(likely, park);
    }
}

/// Runs `f` where it may block an OS thread, and returns its result.
///
/// A virtual thread parks while `f` runs on the compensator pool, so its carrier
/// stays free. Anywhere else, and under [`pin`](crate::pin), there is no carrier to
/// free, and `f` runs in place. `f` may borrow from the caller, so on a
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
fn blocking_at<T: Send>(at: &'static Location<'static>, f: impl FnOnce() -> T + Send) -> T {
    if crate::virtual_time::is_on() {
        // `f` will run in place, but callers expect that others may run meanwhile.
        crate::yield_now();
    }
    match try_blocking(at, f) {
        Ok(result) => result,
        Err(error) => panic!("{error}"),
    }
}

/// Starts `f` on the compensator pool, and returns at once.
///
/// The handle is that of a virtual thread that calls [`blocking`]. So the caller can
/// await it, or stop waiting, which `blocking` cannot allow. `f` runs to its end anyway.
///
/// ```
/// let listing = final_runtime::spawn_blocking(|| std::fs::read_dir("/").is_ok());
/// assert!(listing.join().unwrap());
/// ```
///
/// # Panics
/// As [`spawn`](crate::spawn) does.
#[track_caller]
pub fn spawn_blocking<F, T>(f: F) -> crate::JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    let at = Location::caller();
    crate::spawn(move || blocking_at(at, f))
}

/// Makes an I/O call on the pool. It borrows nothing, so any kind of thread can park.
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
    let at = Location::caller();
    first.lend(|first| {
        // SAFETY: `call` borrows nothing, and the loans lead to no compact stack.
        second.lend(|second| unsafe { run_on_pool(at, move || call(first, second)) })
    })?
}

/// [`offload`] for a call that the caller may abandon when it is cancelled. A virtual
/// thread of that `name` waits in its place, so that a shutdown still knows of the job.
pub(crate) fn offload_cancellably<T, F>(name: &str, call: F) -> io::Result<T>
where
    F: FnOnce() -> io::Result<T> + Clone + Send + 'static,
    T: Send + 'static,
{
    if !continuation::can_suspend() {
        return offload(call);
    }
    let for_proxy = call.clone();
    let proxy = crate::Builder::new().name(name.into());
    match proxy
        .spawn(|| offload(for_proxy))
        .map(JoinHandle::join_cancellable)
    {
        Ok(Ok(Ok(result))) => result,
        Ok(Err(cancelled)) => Err(cancelled.into()),
        // Running out of threads or stacks must not fail the call.
        Err(_) | Ok(Ok(Err(_))) => offload(call),
    }
}

/// [`blocking`], with the OS's refusal of a thread as an error. A dump shows `at`.
pub(crate) fn try_blocking<F, T>(at: &'static Location<'static>, f: F) -> io::Result<T>
where
    F: FnOnce() -> T + Send,
    T: Send,
{
    // The closure may borrow from a compact thread's stack, which must then stay put.
    if thread::is_compact() {
        return Ok(continuation::pin(f));
    }
    // SAFETY: the caller is not compact.
    unsafe { run_on_pool(at, f) }
}

/// # Safety
/// If the caller is a compact thread, `f` leads to nothing on its stack.
unsafe fn run_on_pool<T: Send>(
    at: &'static Location<'static>,
    f: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    if !continuation::can_suspend() {
        return Ok(continuation::between_switches(f));
    }
    if crate::virtual_time::is_on() {
        // When a pool thread finishes is not for a seed to say. Nor does this yield:
        // whether a read comes here at all depends on the page cache.
        return Ok(continuation::between_switches(f));
    }
    let (bindings, limits) = (Bindings::current(), Bequest::of_caller().limits());
    let packet = Arc::new(Packet::new(move || {
        limits.on_compensator(|| bindings.pass_to(f))
    }));
    let task: Arc<dyn Task + '_> = packet.clone();
    // SAFETY: only the lifetime changes. A refused job is dropped at once. Otherwise
    // this function waits for the closure to be gone and takes the result, so what
    // the worker may hold for longer has nothing borrowed in it.
    let job = Job(unsafe { std::mem::transmute::<Arc<dyn Task + '_>, Arc<dyn Task>>(task) });
    runtime::with_current(|core| core.compensator.submit(job, core))??;

    let wait = Wait::on(Blocker::blocking_call(at));
    // SAFETY: this function is the completion's only owner.
    let result = unsafe {
        packet.completion.wait(&wait).expect("there is no deadline");
        packet.completion.take_result().expect("it has finished")
    };
    Ok(result.unwrap_or_else(|payload| panic::resume_unwind(payload)))
}
