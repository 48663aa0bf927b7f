//! The poller: it turns "this descriptor is ready" into an unpark.
//!
//! Each carrier has a [`Poller`] and sleeps in it, so an event wakes its thread
//! with no hand-off between OS threads. A descriptor is wrapped in a [`Source`],
//! which registers it with a carrier's poller when a call there would block.

mod backoff;
mod mode;
mod readiness;
mod registrations;
mod source;
mod sources;
mod standby;
mod streams;
mod watch;

use std::io;
use std::os::fd::RawFd;
use std::sync::Arc;
use std::time::Duration;

use mio::unix::SourceFd;
use mio::{Events, Interest, Token};

use crate::future::ForeignWaker;
pub(crate) use backoff::with_backoff;
pub(crate) use mode::nonzero_timeout;
pub(crate) use source::{Patience, Source, wait_on, wait_until_ready};
use sources::{Event, Interests, Sources};
pub use watch::Ready;
pub(crate) use watch::{AnySource, Sealed, Watch};

const DOORBELL: Token = Token(usize::MAX);
/// macOS refuses a timeout of many years, and mio passes any on as it is.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 3600);

/// The part of a poller that only its carrier uses.
pub(crate) struct Poller {
    poll: mio::Poll,
    events: Events,
    /// Empty between polls.
    wakers: Vec<ForeignWaker>,
    registry: Arc<Registry>,
}

/// The part that any thread may use.
pub(crate) struct Registry {
    os: mio::Registry,
    doorbell: mio::Waker,
    sources: Sources,
}

impl Poller {
    pub(crate) fn new() -> io::Result<Self> {
        let poll = mio::Poll::new()?;
        let registry = Arc::new(Registry {
            os: poll.registry().try_clone()?,
            doorbell: mio::Waker::new(poll.registry(), DOORBELL)?,
            sources: Sources::default(),
        });
        let events = Events::with_capacity(1024);
        Ok(Self {
            poll,
            events,
            wakers: Vec::new(),
            registry,
        })
    }

    pub(crate) fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// Wakes the threads whose descriptors are ready, without waiting for any.
    pub(crate) fn poll_now(&mut self) {
        if !self.registry.sources.is_empty() {
            self.poll(Some(Duration::ZERO));
        }
    }

    /// Sleeps until a descriptor is ready, the doorbell rings or `timeout` passes,
    /// and wakes the threads concerned. It can return early.
    pub(crate) fn poll(&mut self, timeout: Option<Duration>) {
        let timeout = timeout.map(|timeout| timeout.min(LONGEST_SLEEP));
        match self.poll.poll(&mut self.events, timeout) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return,
            Err(error) => panic!("the poller failed: {error}"),
        }
        let events = self.events.iter().map(|event| Event {
            token: event.token().0,
            readable: event.is_readable(),
            writable: event.is_writable() || event.is_write_closed() || event.is_error(),
            unusual: event.is_error() || event.is_read_closed() || event.is_priority(),
        });
        self.registry.sources.dispatch(events, &mut self.wakers);
    }
}

impl Registry {
    /// Ends the carrier's sleep, or its next one.
    #[inline(never)]
    pub(crate) fn ring_doorbell(&self) {
        self.doorbell.wake().expect("the doorbell is open");
    }

    pub(crate) fn wake_all(&self) {
        self.sources.wake_all();
    }

    /// Registration is edge-triggered, and reports what is ready already.
    #[inline(never)]
    fn add(&self, fd: RawFd, interest: Interest, source: Arc<Interests>) -> io::Result<Token> {
        let token = Token(self.sources.insert(source));
        if let Err(error) = self.os.register(&mut SourceFd(&fd), token, interest) {
            self.sources.remove(token.0);
            return Err(error);
        }
        Ok(token)
    }

    #[inline(never)]
    fn change(&self, fd: RawFd, token: Token, interest: Interest) -> io::Result<()> {
        self.os.reregister(&mut SourceFd(&fd), token, interest)
    }

    #[inline(never)]
    fn remove(&self, fd: RawFd, token: Token) {
        // Closing is not enough: a duplicate of the descriptor would keep the
        // registration firing. If this fails, there is none left to fire.
        let _ = self.os.deregister(&mut SourceFd(&fd));
        self.sources.remove(token.0);
    }
}
