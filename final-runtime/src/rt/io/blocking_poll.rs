//! Waiting in `poll(2)`, as OS threads and pinned threads do, in a way that can be cancelled.
//!
//! The thread polls a self-pipe along with its own descriptor, and the canceller writes to that.

use std::cell::Cell;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use crate::rt::park::Wait;
use crate::rt::task::{self, Listener, Listening, SelfPipe};
use crate::sys::fd::{self, Direction};
use crate::time::virtual_clock;

/// How often a thread looks for a cancellation when the process has no descriptors for a pipe.
const INTERVAL_WITHOUT_PIPE: Duration = Duration::from_millis(10);

thread_local!(static SPARE: Cell<Option<Arc<SelfPipe>>> = const { Cell::new(None) });

/// Swaps the pipe that the OS thread keeps for its next wait. One for each virtual thread would
/// use up the descriptors.
fn swap_spare(pipe: Option<Arc<SelfPipe>>) -> Option<Arc<SelfPipe>> {
    crate::rt::tls::on_carrier(|| SPARE.try_with(|spare| spare.replace(pipe)).ok().flatten())
}

/// Blocks the OS thread until `fd` may be ready or `wait` may have to give up.
pub(super) fn poll(fd: BorrowedFd<'_>, direction: Direction, wait: &Wait) -> io::Result<()> {
    if virtual_clock::is_on() {
        if !fd::is_ready(fd, direction)? {
            virtual_clock::block_carrier(wait.remaining());
        }
        return Ok(());
    }
    let poll = |pipe, timeout| match wait.check() {
        Ok(()) => fd::poll(fd, direction, pipe, timeout),
        Err(_) => Ok(false),
    };
    if !(wait.is_cancellable() && task::can_be_cancelled()) {
        return poll(None, wait.remaining()).map(drop);
    }
    let Ok(pipe) = swap_spare(None).map_or_else(|| SelfPipe::new().map(Arc::new), Ok) else {
        let remaining = wait.remaining().unwrap_or(Duration::MAX);
        return poll(None, Some(remaining.min(INTERVAL_WITHOUT_PIPE))).map(drop);
    };

    let mut listening = Vec::new();
    task::for_each_cancel_flag(|flag| {
        listening.push(Listening::to(flag, Listener::Polling(Arc::clone(&pipe))));
    });
    let was_written_to = poll(Some(pipe.read_end()), wait.remaining())?;
    if !was_written_to && wait.check().is_ok() {
        swap_spare(Some(Arc::clone(&pipe)));
    }
    Ok(())
}
