//! The compensator pool has one part for each kind of call. Each part has its own OS threads and
//! its own limit, so calls of one kind that stall never hold up another kind.

use std::io;
use std::ops::ControlFlow;
use std::time::Duration;

use super::{KEEP_ALIVE, Scheduler};
use crate::rt::compensator::{Arrival, Pool};

/// Longer than any process runs.
const FOR_EVER: Duration = Duration::from_secs(u32::MAX as u64);
/// These OS threads never retire, so there are few.
const MOST_THAT_START_CHILDREN: usize = 16;

/// A call for the compensator pool.
pub(crate) type BlockingCall = Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy)]
pub(crate) enum CallKind {
    /// A user's code, which may wait for any of the other kinds.
    User,
    /// It waits for a disk or a file server.
    File,
    NameLookup,
    /// It starts a process. Linux sends a child its `PR_SET_PDEATHSIG` signal when the OS thread
    /// that started it ends, so these OS threads live as long as the runtime.
    Spawn,
    /// It waits for another process or a person, perhaps for ever. What ends one such call may be
    /// another, so there is no limit on them.
    Endless,
}

/// The parts, in the order of [`CallKind`].
pub(crate) struct Compensators([Pool<BlockingCall>; 5]);

impl Compensators {
    pub(super) fn new(max_threads: usize) -> Self {
        Self([
            Pool::new(max_threads, KEEP_ALIVE),
            Pool::new(max_threads, KEEP_ALIVE),
            Pool::new(max_threads, KEEP_ALIVE),
            Pool::new(max_threads.min(MOST_THAT_START_CHILDREN), FOR_EVER),
            Pool::new(usize::MAX, KEEP_ALIVE),
        ])
    }

    /// How many OS threads there are in all, and how many jobs wait for one.
    pub(crate) fn threads_and_backlog(&self) -> (usize, usize) {
        let each = self.0.iter().map(Pool::threads_and_backlog);
        each.fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1))
    }

    pub(super) fn close(&self) {
        self.0.iter().for_each(Pool::close);
    }
}

impl Scheduler {
    /// Queues a call on the compensator pool. It comes back if the pool can get no OS thread.
    pub(crate) fn offload(
        &self,
        kind: CallKind,
        call: BlockingCall,
    ) -> Result<(), (BlockingCall, io::Error)> {
        self.compensator.0[kind as usize].submit(call, || self.start_compensator(kind))
    }

    fn start_compensator(&self, kind: CallKind) -> io::Result<()> {
        let work = move |scheduler: &Self| {
            let spawner = || scheduler.start_compensator(kind);
            scheduler.compensator.0[kind as usize].work(Arrival::Notified, spawner, |call| {
                call();
                ControlFlow::Continue(())
            });
        };
        self.start_os_thread("vt-compensator", work).map(drop)
    }
}
