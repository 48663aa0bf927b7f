//! [`Doorbell`]: a way to wake one OS thread that is safe in a signal handler.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use rustix::thread::futex;

/// A ring releases what came before it to the wait that it ends.
#[derive(Default)]
pub(crate) struct Doorbell(AtomicU32);

impl Doorbell {
    pub(crate) fn ring(&self) {
        self.0.swap(1, Release);
        let _ = futex::wake(&self.0, futex::Flags::PRIVATE, 1);
    }

    /// Returns at once if it has been rung since the last wait.
    pub(crate) fn wait(&self) {
        while self.0.swap(0, Acquire) == 0 {
            let _ = futex::wait(&self.0, futex::Flags::PRIVATE, 0, None);
        }
    }
}
