//! [`duplex`]: a connection in memory. Each direction is a queue of bytes under one lock.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::time::Duration;

use crate::cancel;
use crate::forward::opaque_debug;
use crate::poller::zero_timeout;
use crate::shim::Lock;
use crate::thread::{Blocker, BlockerKind, Wait};
use crate::wait_queue::WaitQueue;

/// Two connected streams, to stand in for the ends of a socket. In each direction,
/// `capacity` bytes can be written and not yet read.
///
/// A small capacity makes reads and writes short, which finds code that assumes whole ones.
///
/// ```
/// use final_runtime as vt;
/// use std::io::{self, Write};
///
/// vt::test::run(1, || {
///     let (mut client, server) = vt::test::duplex(2);
///     vt::spawn(move || client.write_all(b"hello"));
///     assert_eq!(io::read_to_string(server).unwrap(), "hello");
/// });
/// ```
///
/// # Panics
/// If `capacity` is zero.
#[must_use]
#[track_caller]
pub fn duplex(capacity: usize) -> (DuplexStream, DuplexStream) {
    assert!(
        capacity > 0,
        "a duplex stream's capacity must be at least 1"
    );
    let [there, back] = [(); 2].map(|()| Arc::<Lock<Flow>>::default());
    let stream = |incoming, outgoing| {
        DuplexStream(Arc::new(End {
            incoming,
            outgoing,
            capacity,
        }))
    };
    let first = stream(Arc::clone(&back), Arc::clone(&there));
    (first, stream(there, back))
}

/// One end of a [`duplex`] connection, with the calls of a
/// [`TcpStream`](crate::net::TcpStream). It works on any runtime, and on OS threads.
///
/// When its last clone is dropped, the other end reads what was sent and then the end of
/// the stream, and its writes give [`BrokenPipe`](ErrorKind::BrokenPipe).
///
/// ```
/// use final_runtime as vt;
/// use std::io::{ErrorKind, Read};
/// use std::time::Duration;
///
/// vt::test::run(1, || {
///     let (_silent, mut server) = vt::test::duplex(1024);
///     server.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
///     assert_eq!(server.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
/// });
/// ```
pub struct DuplexStream(Arc<End>);

struct End {
    incoming: Arc<Lock<Flow>>,
    outgoing: Arc<Lock<Flow>>,
    capacity: usize,
}

/// One direction.
#[derive(Default)]
struct Flow {
    bytes: VecDeque<u8>,
    is_closed: bool,
    read_timeout: Option<Duration>,
    write_timeout: Option<Duration>,
    /// Readers and writers alike. Every change wakes them all.
    waiters: WaitQueue,
}

impl Flow {
    fn close(&mut self) {
        self.is_closed = true;
        self.waiters.notify_all();
    }
}

impl Drop for End {
    fn drop(&mut self) {
        self.incoming.lock().close();
        self.outgoing.lock().close();
    }
}

/// Repeats `attempt` until it has an answer.
fn transfer(
    flow: &Lock<Flow>,
    timeout: Option<Duration>,
    mut attempt: impl FnMut(&mut Flow) -> Option<io::Result<usize>>,
) -> io::Result<usize> {
    cancel::spend_budget()?;
    let wait = Wait::on(Blocker::at(BlockerKind::Duplex, flow))
        .at_most(timeout)
        .cancellable();
    loop {
        let mut state = flow.lock();
        if let Some(result) = attempt(&mut state) {
            state.waiters.notify_all();
            return result;
        }
        if let Err(gave_up) = wait.check() {
            drop(state);
            return Err(gave_up.into_error(ErrorKind::WouldBlock.into()));
        }
        let ticket = state.waiters.join();
        drop(state);
        wait.park();
        flow.lock().waiters.leave(ticket);
    }
}

fn nonzero(timeout: Option<Duration>) -> io::Result<Option<Duration>> {
    match timeout {
        Some(Duration::ZERO) => Err(zero_timeout()),
        _ => Ok(timeout),
    }
}

impl DuplexStream {
    /// Another handle to this end, with the same timeouts. It never fails.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self(Arc::clone(&self.0)))
    }

    /// Closes one direction, or both, and ends the calls that wait in it. It never fails.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        if how != Shutdown::Write {
            self.0.incoming.lock().close();
        }
        if how != Shutdown::Read {
            self.0.outgoing.lock().close();
        }
        Ok(())
    }

    /// Makes a read that has waited this long give [`WouldBlock`](ErrorKind::WouldBlock),
    /// as a socket's does.
    ///
    /// # Errors
    /// If the timeout is zero.
    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.incoming.lock().read_timeout = nonzero(timeout)?;
        Ok(())
    }

    /// As [`set_read_timeout`](Self::set_read_timeout), for writes.
    ///
    /// # Errors
    /// If the timeout is zero.
    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.outgoing.lock().write_timeout = nonzero(timeout)?;
        Ok(())
    }

    /// The timeout for reads. It never fails.
    pub fn read_timeout(&self) -> io::Result<Option<Duration>> {
        Ok(self.0.incoming.lock().read_timeout)
    }

    /// The timeout for writes. It never fails.
    pub fn write_timeout(&self) -> io::Result<Option<Duration>> {
        Ok(self.0.outgoing.lock().write_timeout)
    }
}

impl Read for &DuplexStream {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        transfer(&self.0.incoming, self.read_timeout()?, |flow| {
            let must_wait = flow.bytes.is_empty() && !flow.is_closed && !buf.is_empty();
            (!must_wait).then(|| flow.bytes.read(buf))
        })
    }
}

impl Write for &DuplexStream {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        transfer(&self.0.outgoing, self.write_timeout()?, |flow| {
            if flow.is_closed {
                return Some(Err(ErrorKind::BrokenPipe.into()));
            }
            let fits = buf.len().min(self.0.capacity - flow.bytes.len());
            (fits > 0 || buf.is_empty()).then(|| flow.bytes.write(&buf[..fits]))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for DuplexStream {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        (&*self).read(buf)
    }
}

impl Write for DuplexStream {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        (&*self).write(buf)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

opaque_debug!(DuplexStream);
