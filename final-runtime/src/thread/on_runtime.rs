//! Spawning on a given runtime.

use std::io;
use std::panic::{self, Location};

use super::{Builder, JoinHandle, expect_spawned};
use crate::rt::task::Packet;
use crate::runtime::{Handle, Runtime};

impl Runtime {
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
        self.handle().spawn(f)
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
        self.handle().run(f)
    }
}

impl Handle {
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
        crate::rt::task::refuse_if_compact("Runtime::run");
        let (scheduler, at) = (&self.scheduler, Location::caller());
        // SAFETY: a refused closure is dropped at once. Otherwise the thread is joined
        // below, and `join` neither panics nor gives up before the thread has ended.
        let thread =
            expect_spawned(unsafe { Builder::new().launch(scheduler, Packet::new(f, ()), at) });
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
        unsafe { self.launch(&runtime.scheduler, Packet::new(f, ()), Location::caller()) }
    }
}
