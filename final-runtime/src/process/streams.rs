//! The pipes to a child.

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::process;
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

use crate::cancel;
use crate::continuation::between_switches;
use crate::forward::{into_stdio, opaque_debug, reads, stands_in_for, writes};
use crate::poller::{Source, wait_on, with_backoff};
use crate::sys::fd::{self, Direction};

/// The pipe to a child's standard input. Dropping it ends that input.
///
/// ```
/// use final_runtime::process::{Command, Stdio};
/// use std::io::Write;
///
/// let mut child = Command::new("grep").args(["-q", "b"]).stdin(Stdio::piped()).spawn()?;
/// child.stdin.take().unwrap().write_all(b"a\nb\n")?;
/// assert!(child.wait()?.success());
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct ChildStdin(Source<PipeWriter>);

/// The pipe from a child's standard output.
///
/// ```
/// use final_runtime::process::{Command, Stdio};
///
/// let mut child = Command::new("echo").arg("out").stdout(Stdio::piped()).spawn()?;
/// assert_eq!(std::io::read_to_string(child.stdout.take().unwrap())?, "out\n");
/// child.wait()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct ChildStdout(Source<PipeReader>);

/// The pipe from a child's standard error.
///
/// ```
/// use final_runtime::process::{Command, Stdio};
///
/// let mut child = Command::new("sh").args(["-c", "echo no >&2"]).stderr(Stdio::piped()).spawn()?;
/// assert_eq!(std::io::read_to_string(child.stderr.take().unwrap())?, "no\n");
/// child.wait()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct ChildStderr(Source<PipeReader>);

stands_in_for!(ChildStdin, process::ChildStdin, PipeWriter);
stands_in_for!(ChildStdout, process::ChildStdout, PipeReader);
stands_in_for!(ChildStderr, process::ChildStderr, PipeReader);
opaque_debug!(ChildStdin, ChildStdout, ChildStderr);
into_stdio!(ChildStdin, ChildStdout, ChildStderr);
reads!(read: ChildStdout, ChildStderr);
writes!(write: ChildStdin, &ChildStdin);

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
            either.retry(either.patience(Direction::Read), attempt, |()| false)?;
        } else {
            cancel::spend_budget()?;
            with_backoff(&wait, || between_switches(&mut read_some))?;
        }
    }
    Ok(outputs)
}

/// A poller is itself a descriptor, readable when one of its own is ready.
#[inline(never)]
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
