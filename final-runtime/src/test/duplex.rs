//! [`duplex`]: a connection in memory. Each direction is a queue of bytes under one lock.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::time::Duration;

use crate::rt::io::{begin_call, nonzero_timeout};
use crate::rt::park::{Wait, WaitQueue, wait_until};
use crate::rt::task::{Blocker, BlockerKind};
use crate::sys::fd::Direction;
use crate::util::macros::opaque_debug;
use crate::util::shim::Lock;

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
        self.waiters.wake_all();
    }
}

impl Drop for End {
    fn drop(&mut self) {
        self.incoming.lock().close();
        self.outgoing.lock().close();
    }
}

/// Waits until `can_go`, and then moves the bytes.
fn transfer(
    flow: &Lock<Flow>,
    direction: Direction,
    timeout: Option<Duration>,
    can_go: impl Fn(&Flow) -> bool,
    go: impl FnOnce(&mut Flow) -> io::Result<usize>,
) -> io::Result<usize> {
    begin_call(direction)?;
    let wait = Wait::on(Blocker::at(BlockerKind::Duplex, flow))
        .at_most(timeout)
        .cancellable();
    let is_over = |flow: &Flow| flow.is_closed || can_go(flow);
    let mut flow = wait_until(flow, |flow| &mut flow.waiters, is_over, &wait)
        .map_err(|error| error.into_error(ErrorKind::WouldBlock.into()))?;
    flow.waiters.wake_all();
    go(&mut flow)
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
        self.0.incoming.lock().read_timeout = nonzero_timeout(timeout)?;
        Ok(())
    }

    /// As [`set_read_timeout`](Self::set_read_timeout), for writes.
    ///
    /// # Errors
    /// If the timeout is zero.
    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.0.outgoing.lock().write_timeout = nonzero_timeout(timeout)?;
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
        let wants_none = buf.is_empty();
        let can_go = |flow: &Flow| wants_none || !flow.bytes.is_empty();
        transfer(
            &self.0.incoming,
            Direction::Read,
            self.read_timeout()?,
            can_go,
            |flow| flow.bytes.read(buf),
        )
    }
}

impl Write for &DuplexStream {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        let room = |flow: &Flow| self.0.capacity - flow.bytes.len();
        let can_go = |flow: &Flow| buf.is_empty() || room(flow) > 0;
        transfer(
            &self.0.outgoing,
            Direction::Write,
            self.write_timeout()?,
            can_go,
            |flow| {
                if flow.is_closed {
                    return Err(ErrorKind::BrokenPipe.into());
                }
                let fits = buf.len().min(room(flow));
                flow.bytes.write(&buf[..fits])
            },
        )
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
