//! The pollers that watch one descriptor: that of each carrier on which a call has had to wait.

use std::io;
use std::os::fd::RawFd;
use std::sync::{Arc, Weak};

use mio::{Interest, Token};
use smallvec::SmallVec;

use super::{Interests, Registry};
use crate::shim::Lock;
use crate::sys::fd::Direction;

/// It must be dropped before the descriptor is closed.
pub(super) struct Registrations {
    fd: RawFd,
    list: Lock<SmallVec<[Registration; 1]>>,
}

struct Registration {
    registry: Weak<Registry>,
    token: Token,
    interest: Interest,
}

impl Registrations {
    pub(super) fn new(fd: RawFd) -> Self {
        let list = Lock::default();
        Self { fd, list }
    }

    /// Makes sure that `registry` tells `interests` of events in that direction.
    pub(super) fn ensure(
        &self,
        registry: &Arc<Registry>,
        direction: Direction,
        interests: &Arc<Interests>,
    ) -> io::Result<()> {
        let (mut list, interest) = (self.list.lock(), interest(direction));
        let is_here = |known: &&mut Registration| known.registry.as_ptr() == Arc::as_ptr(registry);
        match list.iter_mut().find(is_here) {
            Some(known) if known.interest | interest == known.interest => {}
            Some(known) => {
                registry.change(self.fd, known.token, known.interest | interest)?;
                known.interest |= interest;
            }
            None => {
                list.retain(|known| known.registry.strong_count() > 0);
                list.push(Registration {
                    token: registry.add(self.fd, interest, Arc::clone(interests))?,
                    registry: Arc::downgrade(registry),
                    interest,
                });
            }
        }
        Ok(())
    }
}

fn interest(direction: Direction) -> Interest {
    match direction {
        // Linux cuts a read short at urgent data, so the poller must hear of it.
        #[cfg(target_os = "linux")]
        Direction::Read => Interest::READABLE | Interest::PRIORITY,
        #[cfg(not(target_os = "linux"))]
        Direction::Read => Interest::READABLE,
        Direction::Write => Interest::WRITABLE,
    }
}

impl Drop for Registrations {
    fn drop(&mut self) {
        for known in self.list.lock().drain(..) {
            if let Some(registry) = known.registry.upgrade() {
                registry.remove(self.fd, known.token);
            }
        }
    }
}
