//! [`Runtime`]: a scheduler and a compensator pool, and the OS threads of both.

mod builder;
mod core;
mod current;
mod settings;
mod shutdown;

use std::panic::{self, Location};
use std::sync::Arc;
use std::{fmt, io};

pub(crate) use self::core::Core;
use crate::spawn::{Builder, JoinHandle, Packet, expect_spawned};
pub use builder::RuntimeBuilder;
pub(crate) use current::{with_current, with_shutdown_flag};
pub use shutdown::Shutdown;

/// A set of carriers that run virtual threads.
///
/// Most programs need none of their own: [`spawn`](crate::spawn) starts a default
/// one. Build one to choose its settings, or to keep workloads apart. Inside its
/// threads, the free functions use it.
///
/// ```
/// use final_runtime as vt;
///
/// let runtime = vt::Runtime::builder().parallelism(2).build()?;
/// let sum = runtime.run(|| vt::spawn(|| 1).join().unwrap() + 2);
/// assert_eq!(sum, 3);
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// Dropping a runtime neither cancels its threads nor waits for them. They run on
/// detached, and the carriers exit after the last has ended. [`shutdown`](Self::shutdown)
/// does both. When `main` returns the process ends, and as with std's threads, those
/// still alive stop where they are and run no destructors.
pub struct Runtime {
    handle: Handle,
    os_threads: Vec<std::thread::JoinHandle<()>>,
}

impl Runtime {
    /// A runtime with the default settings.
    ///
    /// # Errors
    /// As for [`RuntimeBuilder::build`].
    pub fn new() -> io::Result<Self> {
        Self::builder().build()
    }

    /// Starts choosing a runtime's settings.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }

    /// A handle that can be cloned and sent to other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Starts a virtual thread on this runtime; see [`spawn`](crate::spawn).
    ///
    /// # Panics
    /// Where [`Builder::spawn_on`] gives an error.
    #[track_caller]
    pub fn spawn<F, T>(&self, f: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.handle.spawn(f)
    }

    /// Runs `f` as a virtual thread on this runtime, and waits for its result. `f`
    /// may borrow from the caller.
    ///
    /// # Panics
    /// With `f`'s panic, if the thread cannot be started, or on a compact thread.
    #[track_caller]
    pub fn run<F, T>(&self, f: F) -> T
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        self.handle.run(f)
    }
}

impl Drop for Runtime {
    #[inline(never)]
    fn drop(&mut self) {
        // With no thread left the carriers are exiting, and waiting for them leaves
        // nothing of the runtime behind.
        if self.handle.core.scheduler.close() {
            let me = std::thread::current().id();
            for os_thread in self.os_threads.drain(..) {
                if os_thread.thread().id() != me {
                    os_thread
                        .join()
                        .expect("the runtime's own threads do not panic");
                }
            }
        }
    }
}

/// A reference to a [`Runtime`], for spawning onto it from anywhere.
///
/// ```
/// use final_runtime as vt;
///
/// let runtime = vt::Runtime::new()?;
/// let handle = runtime.handle().clone();
/// let outsider = std::thread::spawn(move || handle.run(vt::is_virtual));
/// assert!(outsider.join().unwrap());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Handle {
    pub(crate) core: Arc<Core>,
}

impl Handle {
    /// The runtime that the free functions would use: the caller's, or else the
    /// default one.
    ///
    /// # Errors
    /// If the default runtime is needed and cannot start.
    pub fn current() -> io::Result<Self> {
        with_current(|core| Self {
            core: Arc::clone(core),
        })
    }

    /// As [`Runtime::spawn`].
    ///
    /// # Panics
    /// Where [`Builder::spawn_on`] gives an error.
    #[track_caller]
    pub fn spawn<F, T>(&self, f: F) -> JoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        expect_spawned(Builder::new().spawn_on(self, f))
    }

    /// As [`Runtime::run`].
    ///
    /// # Panics
    /// As that does.
    #[track_caller]
    pub fn run<F, T>(&self, f: F) -> T
    where
        F: FnOnce() -> T + Send,
        T: Send,
    {
        crate::thread::refuse_if_compact("Runtime::run");
        let (scheduler, at) = (&self.core.scheduler, Location::caller());
        // SAFETY: a refused closure is dropped at once. Otherwise the thread is joined
        // below, and `join` neither panics nor gives up before the thread has ended.
        let thread =
            expect_spawned(unsafe { Builder::new().launch(scheduler, Packet::new(f), at) });
        thread
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

impl Builder {
    /// Like [`spawn`](Self::spawn), on a given runtime.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn), and if the runtime has shut down.
    #[track_caller]
    pub fn spawn_on<F, T>(self, runtime: &Handle, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        // SAFETY: neither the closure nor its result borrows anything.
        unsafe { self.launch(&runtime.core.scheduler, Packet::new(f), Location::caller()) }
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runtime")
            .field(&self.handle.core.settings)
            .finish()
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.core.settings).finish()
    }
}
