//! [`spawn`] and [`Builder`].

use std::io;
use std::panic::Location;
use std::ptr::NonNull;

use super::JoinHandle;
use crate::rt::scheduler::Scheduler;
use crate::rt::stack::MAX_STACK_SIZE;
use crate::rt::task::{
    self, Header, Kind, Metadata, Options, Packet, Parent, TaskRef, Thread, ThreadId,
};
use crate::runtime;
use crate::time::CoarseInstant;

/// Starts a virtual thread, like [`std::thread::spawn`].
///
/// It runs on the caller's runtime, or else on the default one, and on whichever carrier is free.
/// To its own code it is a thread like any other. It has its own `thread_local!` values, whose
/// destructors run before [`join`](JoinHandle::join) returns, and it may hold values that are not
/// `Send` across blocking calls.
///
/// ```
/// use final_runtime as vt;
///
/// let squares: Vec<_> = (0..100).map(|n| vt::spawn(move || n * n)).collect();
/// let sum: u32 = squares.into_iter().map(|square| square.join().unwrap()).sum();
/// assert_eq!(sum, 328_350);
/// ```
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
    ///
    /// [`std::thread::current`] knows the name too, and a test's harness captures what the thread
    /// prints if it does so for the spawner. Neither holds for a compact thread, or for an ordinary
    /// one without the `intercept` feature.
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
    /// If the runtime is at its `max_threads`, if the stack size is too large, if the default
    /// runtime is needed and cannot start, or if there is no stack for the thread. The message names
    /// the limit. Before it reports a lack of stacks, it lets the threads that are queued
    /// run, since they may give theirs back. A pinned or compact caller cannot wait for that.
    ///
    /// # Panics
    /// If the name has a zero byte in it, as std does.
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
        runtime::with_current(|scheduler| unsafe {
            self.launch(scheduler, Packet::new(f, ()), at)
        })?
    }

    /// # Safety
    /// What the packet borrows outlives the thread.
    #[inline]
    pub(crate) unsafe fn launch<F, T, P: Parent>(
        self,
        scheduler: &Scheduler,
        packet: Packet<F, T, P>,
        spawned_at: &'static Location<'static>,
    ) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        let (kind, metadata) = (self.kind, self.metadata(spawned_at)?);
        // SAFETY: the closure is gone when the thread ends, and the result by then or with the
        // handle, whose type keeps its lifetimes. What outlives them is a task with nothing borrowed
        // in it. A thread is claimed only after `Scheduler::start` has counted it, and the scheduler's OS
        // threads keep the hook alive until every thread that was counted has ended.
        let ([task, registered, queued], completion) = unsafe {
            let (references, packet) =
                TaskRef::new(Header::new(metadata, kind, &scheduler.hook), packet);
            (references, NonNull::from(&packet.as_ref().completion))
        };
        if task.metadata.options.is_some() {
            submit_with_options(scheduler, &task, [registered, queued])?;
        } else {
            scheduler.start(registered, queued)?;
        }
        // SAFETY: the completion is in the task, and this is its only handle.
        Ok(unsafe { JoinHandle::new(Thread::from_task(task), completion) })
    }

    #[inline]
    fn metadata(self, spawned_at: &'static Location<'static>) -> io::Result<Metadata> {
        let size = self.options.as_ref().and_then(|options| options.stack_size);
        if let Some(size) = size.filter(|&size| size > MAX_STACK_SIZE) {
            let message = format!("stack_size = {size} is more than the largest, 1 GiB");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let name = self.options.as_ref().and_then(|it| it.name.as_deref());
        if name.is_some_and(|name| name.contains('\0')) {
            panic!("thread name may not contain interior null bytes");
        }
        let parent = task::with_current(|me| me.metadata.id);
        Ok(Metadata {
            id: ThreadId::new(),
            options: self.options,
            spawned_at,
            parent,
            // Nothing advances the coarse clock while no carrier is awake.
            time: if parent.is_some() && !task::is_bound() {
                CoarseInstant::recent()
            } else {
                CoarseInstant::advance(std::time::Instant::now())
            },
        })
    }
}

/// Has std set up an ordinary thread that has a name. That takes a few microseconds.
#[inline(never)]
fn submit_with_options(
    scheduler: &Scheduler,
    #[cfg_attr(not(intercept), expect(unused_variables))] task: &TaskRef,
    [registered, queued]: [TaskRef; 2],
) -> io::Result<()> {
    #[cfg(intercept)]
    if let Some(options) = &task.metadata.options
        && let Some(name) = &options.name
        && task.kind == Kind::Ordinary
        && !scheduler.hook.is_bound
    {
        return task::StdStart::prepare(name, |start| {
            if let Some(start) = start {
                options.std_start.get_or_init(|| start);
            }
            scheduler.start(registered, queued)
        });
    }
    scheduler.start(registered, queued)
}
