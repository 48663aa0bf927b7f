//! [`Handle`], and spawning on a given runtime.

use std::panic::{self, Location};
use std::sync::Arc;
use std::{fmt, io};

#[cfg(doc)]
use super::Runtime;
use super::{Core, with_current};
use crate::spawn::{Builder, JoinHandle, Packet, expect_spawned};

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

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.core.settings).finish()
    }
}
