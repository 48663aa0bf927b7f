//! Collecting what a child writes to its two pipes.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

use super::{ChildStderr, ChildStdout};
use crate::rt::io::{Source, wait_on, with_backoff};
use crate::rt::park;
use crate::sys::fd::{self, Direction};

/// All that a child writes. It may fill either pipe while the other is being waited
/// for, so they are read together.
pub(super) fn read_both(
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
) -> io::Result<[Vec<u8>; 2]> {
    let mut pipes = [stdout.map(|pipe| pipe.0), stderr.map(|pipe| pipe.0)];
    // The child is running already, so a lack of descriptors must not lose its output.
    let mut watcher = watch(&pipes).ok();
    let mut events = Events::with_capacity(pipes.len());

    let mut outputs = [Vec::new(), Vec::new()];
    while let Some(pipe) = pipes.iter().flatten().next() {
        let wait = wait_on(pipe.get().as_fd(), Direction::Read).cancellable();
        let mut read_some = || {
            let mut outcome = Err(fd::would_block());
            for (pipe, output) in pipes.iter_mut().zip(&mut outputs) {
                if read_what_is_there(pipe, output)? {
                    outcome = Ok(());
                }
            }
            outcome
        };
        if let Some((poll, either)) = &mut watcher {
            let attempt = |_: &_| {
                poll.poll(&mut events, Some(Duration::ZERO))?;
                read_some()
            };
            either.retry(either.limits(Direction::Read), attempt, |()| false)?;
        } else {
            park::begin_cancellable_call()?;
            with_backoff(&wait, &mut read_some)?;
        }
    }
    Ok(outputs)
}

/// A poller is itself a descriptor, readable when one of its own is ready.
fn watch(pipes: &[Option<Source<PipeReader>>]) -> io::Result<(Poll, Source<OwnedFd>)> {
    let poll = Poll::new()?;
    for pipe in pipes.iter().flatten() {
        let fd = pipe.get().as_raw_fd();
        poll.registry()
            .register(&mut SourceFd(&fd), Token(0), Interest::READABLE)?;
    }
    let either = Source::new(poll.registry().as_fd().try_clone_to_owned()?);
    Ok((poll, either))
}

/// Closes the pipe at its end. Returns `false` if there is nothing more for now.
fn read_what_is_there(pipe: &mut Option<Source<PipeReader>>, to: &mut Vec<u8>) -> io::Result<bool> {
    // A child that never pauses must not keep this thread on its carrier.
    const TURN: u64 = 64 << 10;
    let Some(source) = pipe else { return Ok(false) };
    match source.get().take(TURN).read_to_end(to) {
        Ok(read) => {
            pipe.take_if(|_| (read as u64) < TURN);
            Ok(true)
        }
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
        Err(error) => Err(error),
    }
}
