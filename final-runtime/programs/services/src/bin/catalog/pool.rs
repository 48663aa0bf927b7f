//! Threads are cheap and database connections are not, so many share a few.

use anyhow::Result;
use final_runtime::sync::Semaphore;
use final_runtime::sync::channel::{self, Receiver, Sender};

pub(crate) struct Pool<T> {
    slots: Semaphore,
    idle: Receiver<T>,
    returns: Sender<T>,
    connect: Box<dyn Fn() -> Result<T> + Send + Sync>,
}

impl<T> Pool<T> {
    pub(crate) fn new(
        size: usize,
        connect: impl Fn() -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let (returns, idle) = channel::bounded(size);
        Self {
            slots: Semaphore::new(size),
            idle,
            returns,
            connect: Box::new(connect),
        }
    }

    // ANCHOR: with
    /// Lends a connection to `work`. If that fails the connection is closed, since it may
    /// be broken, or owe a reply that the next borrower would take for its own.
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let _slot = self.slots.acquire_cancellable()?;
        let mut connection = self.idle.try_recv().or_else(|_| (self.connect)())?;
        let result = work(&mut connection)?;
        let _ = self.returns.try_send(connection);
        Ok(result)
    }
    // ANCHOR_END: with
}
