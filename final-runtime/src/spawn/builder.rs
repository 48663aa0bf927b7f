//! [`spawn`] and [`Builder`].

use std::io;
use std::panic::Location;
use std::ptr::NonNull;

use super::{JoinHandle, Packet};
use crate::runtime;
use crate::scheduler::Scheduler;
use crate::stack::MAX_STACK_SIZE;
use crate::stamp::Stamp;
use crate::thread::{self, Birth, Kind, Options, RecordRef, Thread, ThreadId};

/// Starts a virtual thread, like [`std::thread::spawn`].
///
/// It runs on the caller's runtime, or else on the default one. Any carrier may
/// start it, and from then on it stays on that carrier. So, as on an OS thread, it
/// may hold values that are not `Send` across blocking calls.
///
/// ```
/// use final_runtime as vt;
///
/// let squares: Vec<_> = (0..100).map(|n| vt::spawn(move || n * n)).collect();
/// let sum: u32 = squares.into_iter().map(|square| square.join().unwrap()).sum();
/// assert_eq!(sum, 328_350);
/// ```
///
/// # What the threads of a carrier share
///
/// They share its OS thread, and so its `thread_local!` values.
///
/// - Holding a `std::sync` lock across a call that parks can deadlock the carrier.
///   Use [`sync`](crate::sync).
/// - Crates such as `scoped-tls` keep a borrowed pointer in a thread-local for the
///   length of a closure. If the closure parks, a neighbour can be left with a
///   dangling pointer, as with any stackful coroutine. Wrap the call in
///   [`pin`](crate::pin).
/// - The initialiser of a `thread_local!` must not make this crate's blocking calls
///   either, outside `pin`. If it parks, std later drops the value that a neighbour has
///   made meanwhile, and may still be using. [`local!`](crate::local) has no such rule.
/// - Other state that is entered for an OS thread, such as a `tracing` span or
///   tokio's `EnterGuard`, is seen by the neighbours while its thread is parked. This
///   crate's `tracing` and `tokio` features see to those two.
///
/// # Panics
/// Where [`Builder::spawn`] gives an error.
#[track_caller]
#[inline]
pub fn spawn<F, T>(f: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    expect_spawned(Builder::new().spawn(f))
}

#[track_caller]
#[inline]
pub(crate) fn expect_spawned<H>(handle: io::Result<H>) -> H {
    match handle {
        Ok(handle) => handle,
        Err(error) => panic!("failed to spawn a virtual thread: {error}"),
    }
}

/// Settings for a new virtual thread, like [`std::thread::Builder`].
///
/// ```
/// use final_runtime as vt;
///
/// let parser = vt::Builder::new().name("parser".into()).stack_size(4 << 20);
/// parser.spawn(|| ())?.join().unwrap();
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug, Default)]
#[must_use = "a builder does nothing until it spawns a thread"]
pub struct Builder {
    options: Option<Box<Options>>,
    pub(super) kind: Kind,
}

impl Builder {
    /// A thread with no name and the runtime's stack size.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the thread in panic messages and diagnostics.
    pub fn name(mut self, name: String) -> Self {
        self.options.get_or_insert_default().name = Some(name);
        self
    }

    /// Gives the thread a stack of about `size` bytes, up to 1 GiB. The size is
    /// rounded up to a power of two, and to 32 KiB at least. Only the pages that the
    /// thread touches take memory.
    pub fn stack_size(mut self, size: usize) -> Self {
        self.options.get_or_insert_default().stack_size = Some(size);
        self
    }

    /// Starts the thread; see [`spawn`].
    ///
    /// # Errors
    /// At once, if the runtime is at its `max_threads`, if the stack size is too
    /// large, or if the default runtime is needed and cannot start. A thread gets its
    /// stack when it first runs, so a lack of stacks is reported by `join`.
    #[track_caller]
    #[inline]
    pub fn spawn<F, T>(self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        // SAFETY: neither the closure nor its result borrows anything.
        unsafe { self.spawn_unchecked(f) }
    }

    /// [`spawn`](Self::spawn) without the `'static` bounds.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn).
    ///
    /// # Safety
    /// Whatever `f` and its result borrow outlives the thread. Joining the thread
    /// before the borrows end ensures that.
    #[track_caller]
    #[inline]
    pub unsafe fn spawn_unchecked<F, T>(self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        let at = Location::caller();
        // SAFETY: the caller's promise is the callee's requirement.
        runtime::with_current(|core| unsafe { self.launch(&core.scheduler, Packet::new(f), at) })?
    }

    /// # Safety
    /// What the packet borrows outlives the thread.
    #[inline]
    pub(crate) unsafe fn launch<F, T>(
        self,
        scheduler: &Scheduler,
        packet: Packet<F, T>,
        spawned_at: &'static Location<'static>,
    ) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        let birth = self.birth(scheduler, spawned_at)?;
        // SAFETY: the closure is gone when the thread ends, and the result by then or with
        // the handle, whose type keeps its lifetimes. What outlives them is a record with
        // nothing borrowed in it. The record keeps the packet alive meanwhile.
        let (record, queued, completion) = unsafe {
            let (record, queued, packet) = RecordRef::pair(birth, packet);
            (record, queued, NonNull::from(&packet.as_ref().completion))
        };
        scheduler.submit(queued)?;
        // SAFETY: the completion is in the record, and this is its only handle.
        Ok(unsafe { JoinHandle::new(Thread::from_record(record), completion) })
    }

    #[inline]
    fn birth(
        self,
        scheduler: &Scheduler,
        spawned_at: &'static Location<'static>,
    ) -> io::Result<Birth> {
        let size = self.options.as_ref().and_then(|options| options.stack_size);
        if let Some(size) = size.filter(|&size| size > MAX_STACK_SIZE) {
            let message = format!("stack_size = {size} is more than the largest, 1 GiB");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let parent = thread::with_mounted(|me| me.birth.id);
        Ok(Birth {
            id: ThreadId::new(),
            options: self.options,
            spawned_at,
            parent,
            // Nothing advances the coarse clock while the runtime is idle.
            time: match parent {
                Some(_) => Stamp::recent(),
                None => Stamp::advance(std::time::Instant::now()),
            },
            scheduler: scheduler.id,
            kind: self.kind,
        })
    }
}
