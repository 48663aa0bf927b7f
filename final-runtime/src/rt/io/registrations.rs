//! The pollers that watch one descriptor: one of each runtime in which a call has had to wait.
//!
//! It is the poller of the worker where that first happened. Whichever carrier the thread waits
//! on later, that poller wakes it.

use std::io;
use std::os::fd::RawFd;
use std::sync::{Arc, Weak};

use mio::{Interest, Token};
use smallvec::SmallVec;

use super::readiness::Interests;
use crate::rt::poller::{PollerGroup, Registry};
use crate::sys::fd::Direction;
use crate::util::shim::Lock;

/// It must be dropped before the descriptor is closed.
pub(super) struct Registrations {
    fd: RawFd,
    list: Lock<SmallVec<[Registration; 1]>>,
}

struct Registration {
    group: PollerGroup,
    registry: Weak<Registry>,
    token: Token,
    interest: Interest,
}

impl Registrations {
    pub(super) fn new(fd: RawFd) -> Self {
        let list = Lock::default();
        Self { fd, list }
    }

    /// Makes sure that `registry`, or another of its group, tells `interests` of events in that direction.
    pub(super) fn ensure(
        &self,
        registry: &Arc<Registry>,
        direction: Direction,
        interests: &Arc<Interests>,
    ) -> io::Result<()> {
        let (mut list, interest) = (self.list.lock(), interest(direction));
        let is_here = |known: &&mut Registration| known.group == registry.group;
        match list.iter_mut().find(is_here) {
            Some(known) if known.interest | interest == known.interest => {}
            Some(known) => {
                let registry = known
                    .registry
                    .upgrade()
                    .expect("the pollers of a group live equally long");
                registry.change(self.fd, known.token, known.interest | interest)?;
                known.interest |= interest;
            }
            None => {
                list.retain(|known| known.registry.strong_count() > 0);
                list.push(Registration {
                    token: registry.add(self.fd, interest, Arc::<Interests>::clone(interests))?,
                    group: registry.group,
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
