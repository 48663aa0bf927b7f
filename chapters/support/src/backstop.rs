//! Waiting for work that may never end.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

/// Runs `work` on a new OS thread, which is abandoned if it outlasts `patience`.
pub fn give_up_after<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    let worker = thread::spawn(move || drop(sender.send(work())));
    match receiver.recv_timeout(patience) {
        Ok(value) => Some(value),
        Err(RecvTimeoutError::Timeout) => None,
        Err(RecvTimeoutError::Disconnected) => {
            panic::resume_unwind(worker.join().expect_err("it sent nothing"))
        }
    }
}

/// Runs a test, and turns a hang into a failure.
pub fn must_finish<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    give_up_after(Duration::from_secs(120), test).expect("the test hung")
}
