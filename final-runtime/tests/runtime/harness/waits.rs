//! Waiting for what other threads do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use final_runtime as vt;

pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        vt::sleep(Duration::from_millis(1));
    }
}

/// Something that has or has not happened yet.
#[derive(Clone, Default)]
pub(crate) struct Flag(Arc<AtomicBool>);

impl Flag {
    pub(crate) fn raise(&self) {
        self.0.store(true, SeqCst);
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.0.load(SeqCst)
    }

    pub(crate) fn wait(&self) {
        wait_until(|| self.is_raised());
    }

    /// Waits without giving up the carrier.
    pub(crate) fn hold_carrier(&self) {
        while !self.is_raised() {
            hold_carrier_for(Duration::from_millis(1));
        }
    }
}

/// Sleeps in the OS, without giving up the carrier.
pub(crate) fn hold_carrier_for(duration: Duration) {
    vt::pin(|| std::thread::sleep(duration));
}

pub(crate) fn join_all<T>(threads: impl IntoIterator<Item = vt::JoinHandle<T>>) -> Vec<T> {
    let threads: Vec<_> = threads.into_iter().collect();
    threads
        .into_iter()
        .map(|thread| thread.join().unwrap())
        .collect()
}
