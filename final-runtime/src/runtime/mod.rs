//! [`Runtime`]: a scheduler and a compensator pool, and the OS threads of both.

mod builder;
mod core;
mod current;
mod handle;
mod settings;
mod shutdown;

use std::{fmt, io};

pub(crate) use self::core::Core;
use crate::spawn::JoinHandle;
pub use builder::RuntimeBuilder;
pub(crate) use current::{with_current, with_shutdown_flag};
pub use handle::Handle;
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
    /// Where [`Builder::spawn_on`](crate::Builder::spawn_on) gives an error.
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

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runtime")
            .field(&self.handle.core.settings)
            .finish()
    }
}
