//! Cancelling a thread that waits in `poll(2)`, as OS threads and pinned threads do.
//!
//! It polls a pipe along with its own descriptor, and the canceller writes to that.

use std::cell::Cell;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use super::limits;
use super::listening::{Listener, Listening};
use crate::sys::fd::{self, Direction};
use crate::thread::Wait;

/// How often a thread looks for itself when the process has no descriptors for a bell.
const PATIENCE_WITHOUT_BELL: Duration = Duration::from_millis(10);

/// The two ends live and die together, so a ring never meets a broken pipe.
pub(super) struct Bell(PipeReader, PipeWriter);

impl Bell {
    /// A flag rings once, and a bell that has rung is thrown away, so this has room.
    pub(super) fn ring(&self) {
        (&self.1).write_all(&[0]).expect("the pipe has room");
    }
}

thread_local!(static SPARE: Cell<Option<Arc<Bell>>> = const { Cell::new(None) });

/// Blocks the OS thread until `fd` may be ready or `wait` may have to give up.
#[inline(never)]
pub(crate) fn poll(fd: BorrowedFd<'_>, direction: Direction, wait: &Wait) -> io::Result<()> {
    let poll = |bell, timeout| match wait.check() {
        Ok(()) => fd::poll(fd, direction, bell, timeout),
        Err(_) => Ok(false),
    };
    if !(wait.is_cancellable() && limits::is_within_reach()) {
        return poll(None, wait.remaining()).map(drop);
    }
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let new = || io::pipe().map(|(reader, writer)| Arc::new(Bell(reader, writer)));
    let Ok(bell) = spare.map_or_else(new, Ok) else {
        let remaining = wait.remaining().unwrap_or(Duration::MAX);
        return poll(None, Some(remaining.min(PATIENCE_WITHOUT_BELL))).map(drop);
    };

    let mut listening = Vec::new();
    limits::for_each_flag(|flag| {
        listening.push(Listening::to(flag, Listener::Polling(Arc::clone(&bell))));
    });
    let has_rung = poll(Some(bell.0.as_fd()), wait.remaining())?;
    if !has_rung && wait.check().is_ok() {
        let _ = SPARE.try_with(|spare| spare.set(Some(Arc::clone(&bell))));
    }
    Ok(())
}
