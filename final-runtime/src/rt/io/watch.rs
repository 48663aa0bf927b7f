//! Waiting for a descriptor without making a call on it: for `select!` and for futures.
//!
//! The pollers report changes, so whether a descriptor is ready *now* is asked of the
//! kernel. The rest is the readiness protocol, with that question as the attempt.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::task::{Context, Poll};

use super::readiness::{Readiness, Snapshot};
use super::{Registered, standby};
use crate::rt::park::Ticket;
use crate::rt::poller::Registry;
use crate::rt::{scheduler, task};
use crate::sys::fd::{self, Direction};
use crate::time::virtual_clock;
use crate::util::ForeignWaker;

/// A socket, pipe or other descriptor that can be waited for without using it: in the
/// `readable` and `writable` arms of [`select!`](crate::select), or by a future.
///
/// Ready means that a call would not have waited, if only to report an error or the end
/// of the stream. Another thread may get there first, and a large write may need more
/// room than there is, so make the socket non-blocking if the next call must not wait.
/// Bytes that a `BufReader` or a TLS layer holds already do not count.
///
/// This crate's types implement it, and no others can.
///
/// ```
/// use final_runtime as vt;
/// use vt::io::Ready;
/// use vt::net::{TcpListener, TcpStream};
///
/// let listener = TcpListener::bind("127.0.0.1:0")?;
/// let _client = TcpStream::connect(listener.local_addr()?)?;
/// vt::block_on(std::future::poll_fn(|context| listener.poll_readable(context)))?;
/// listener.set_nonblocking(true)?;
/// listener.accept()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub trait Ready: Sealed {
    /// Whether a read or an accept would go ahead. If not, the context's waker is woken
    /// when one may. It works under any executor. Only the latest waker is kept.
    ///
    /// # Errors
    /// If the descriptor cannot be watched. Its own errors come from the next call on it.
    fn poll_readable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Watch::new(self, Direction::Read).poll(context)
    }

    /// Like [`poll_readable`](Self::poll_readable), for a write. It keeps its own waker.
    ///
    /// # Errors
    /// If the descriptor cannot be watched.
    fn poll_writable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Watch::new(self, Direction::Write).poll(context)
    }
}

/// Other crates cannot name this, and so cannot implement [`Ready`].
pub trait Sealed {
    /// The descriptor inside.
    fn source(&self) -> AnySource<'_>;
}

impl<T: Sealed + ?Sized> Ready for T {}

macro_rules! through {
    ($($pointer:ty),*) => {$(
        impl<T: Sealed + ?Sized> Sealed for $pointer {
            fn source(&self) -> AnySource<'_> {
                T::source(self)
            }
        }
    )*};
}

through!(&T, &mut T, Box<T>, Arc<T>);

/// A descriptor and its place in the pollers.
pub struct AnySource<'a> {
    pub(crate) fd: BorrowedFd<'a>,
    pub(crate) registered: &'a Registered,
}

/// One wait for one direction of a descriptor.
pub(crate) struct Watch<'a> {
    source: AnySource<'a>,
    direction: Direction,
    /// From before the latest look.
    snapshot: Snapshot,
    ticket: Option<Ticket>,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(io: &'a (impl Sealed + ?Sized), direction: Direction) -> Self {
        let source = io.source();
        Self {
            snapshot: source.registered.readiness(direction).events(),
            source,
            direction,
            ticket: None,
        }
    }

    fn readiness(&self) -> &'a Readiness {
        self.source.registered.readiness(self.direction)
    }

    /// Gives `None` if the descriptor is not ready.
    pub(crate) fn look(&mut self) -> Option<io::Result<()>> {
        self.snapshot = self.readiness().events();
        let is_ready = fd::is_ready(self.source.fd, self.direction);
        is_ready.map(|ready| ready.then_some(())).transpose()
    }

    /// Has the calling thread woken by the first event since the latest look. Returns
    /// `false` if that has come already.
    pub(crate) fn add_waiter(&mut self) -> io::Result<bool> {
        self.register(true)?;
        virtual_clock::note_awaited([self.source.fd.as_raw_fd()]);
        self.ticket = self.readiness().add_waiter(self.snapshot);
        Ok(self.ticket.is_some())
    }

    pub(crate) fn withdraw(&mut self) {
        virtual_clock::forget_awaited();
        if let Some(ticket) = self.ticket.take() {
            self.readiness().withdraw(ticket);
        }
    }

    fn poll(mut self, context: &Context<'_>) -> Poll<io::Result<()>> {
        loop {
            if let Some(outcome) = self.look() {
                return Poll::Ready(outcome);
            }
            // Another executor may well wait by blocking the carrier.
            self.register(task::is_polling())?;
            let waker = ForeignWaker::new(context.waker());
            if self
                .readiness()
                .set_waker(self.snapshot, self.source.fd.as_raw_fd(), waker)
            {
                return Poll::Pending;
            }
        }
    }

    /// The runtime's poller serves only a caller that is going to let its carrier run.
    fn register(&self, will_park: bool) -> io::Result<()> {
        let register =
            |registry: &Arc<Registry>| self.source.registered.register(registry, self.direction);
        let on_worker = will_park.then(|| scheduler::with_poller(register));
        on_worker
            .flatten()
            .unwrap_or_else(|| register(standby::registry()?))
    }
}
