//! [`Watched`]: a descriptor that the runtime does not own, for the length of one call.
//!
//! The calls that wait on one descriptor at the same time share one registration, which ends with
//! the last of them. So nothing is left to go stale when the descriptor is closed.
//!
//! In the kernel, a call that waits keeps its file open, even if another thread closes the
//! descriptor. Here the closing thread gives the waiters a duplicate to go on with. A close that
//! is not intercepted is noticed when the next call waits on that number, and the old waiters fail.
//!
//! **Orderings.** A shard's lock comes before an entry's. Each attempt is made under the entry's, so
//! that none is made with a number that has been closed. The rest is the
//! [readiness protocol](super::readiness).

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use rustix::io::Errno;
use rustix::process::{Pid, getpid};

use super::readiness::{Interests, Readiness};
use super::registrations::Registrations;
use crate::rt::park::{Wait, WaitError};
use crate::rt::scheduler;
use crate::sys::fd::{self, Direction};
use crate::sys::per_process::PerProcess;
use crate::util::critical;
use crate::util::shim::Lock;

const SHARDS: usize = 256;

/// How often a call is tried again if the poller will not take its descriptor.
const INTERVAL_WITHOUT_POLLER: Duration = Duration::from_millis(10);

static TABLE: PerProcess<Table> = PerProcess::new();

struct Table {
    /// The child of a `vfork` shares this memory, but not the descriptors.
    process: Pid,
    shards: Box<[Shard]>,
}

type Shard = Lock<FxHashMap<RawFd, Arc<Entry>>>;

struct Entry {
    number: RawFd,
    /// The device and the inode of the file that had the number when the entry was made.
    file: Option<(u64, u64)>,
    interests: Arc<Interests>,
    state: Lock<State>,
}

struct State {
    /// Before `descriptor`, so that they end before a duplicate closes.
    registrations: Registrations,
    descriptor: Descriptor,
    /// For each direction, whether a thread has its [`Turn`].
    is_taken: [bool; 2],
}

enum Descriptor {
    Callers,
    Duplicate(OwnedFd),
    /// It was closed unseen, or when the process had no descriptor left for a duplicate.
    Lost,
}

impl Entry {
    fn fd<'a>(&self, state: &'a State) -> io::Result<BorrowedFd<'a>> {
        match &state.descriptor {
            // SAFETY: it goes only to system calls that the waiters could have made with the same
            // number. `close` changes `descriptor` first, unless a signal handler calls it.
            Descriptor::Callers => Ok(unsafe { BorrowedFd::borrow_raw(self.number) }),
            Descriptor::Duplicate(duplicate) => Ok(duplicate.as_fd()),
            Descriptor::Lost => Err(Errno::BADF.into()),
        }
    }

    fn readiness(&self, direction: Direction) -> &Readiness {
        match direction {
            Direction::Read => &self.interests.read,
            Direction::Write => &self.interests.write,
        }
    }

    /// Ends the use of the caller's number. The waiters go on with `duplicate`, or fail without one.
    fn leave_number(&self, duplicate: Option<OwnedFd>) {
        let mut state = self.state.lock();
        state.registrations = Registrations::new(duplicate.as_ref().map_or(-1, AsRawFd::as_raw_fd));
        state.descriptor = duplicate.map_or(Descriptor::Lost, Descriptor::Duplicate);
        drop(state);
        self.notify(Direction::Read);
        self.notify(Direction::Write);
    }

    /// Makes the waiters in `direction` try again. No future waits here, so there is no waker.
    fn notify(&self, direction: Direction) {
        drop(self.readiness(direction).notify(false));
    }
}

/// Only a virtual thread that can park has one.
pub(crate) struct Watched {
    shard: &'static Shard,
    /// It is cloned and dropped only under the shard's lock.
    entry: Option<Arc<Entry>>,
}

impl Watched {
    pub(crate) fn new(fd: BorrowedFd<'_>) -> Self {
        let table = TABLE.get_or_init(|| Table {
            process: getpid(),
            shards: (0..SHARDS).map(|_| Shard::default()).collect(),
        });
        let (number, shard) = (
            fd.as_raw_fd(),
            &table.shards[fd.as_raw_fd() as usize % SHARDS],
        );
        let file = rustix::fs::fstat(fd).ok().map(|it| (it.st_dev, it.st_ino));
        let mut entries = shard.lock();
        if let Some(stale) = entries.get(&number).filter(|entry| entry.file != file) {
            stale.leave_number(None);
            entries.remove(&number);
        }
        let entry = entries.entry(number).or_insert_with(|| {
            let interests = Arc::<Interests>::default();
            // Registering reports what is ready already, so a call that has made its first
            // attempt need not make another before that.
            interests.read.expect_event();
            interests.write.expect_event();
            let state = State {
                registrations: Registrations::new(number),
                descriptor: Descriptor::Callers,
                is_taken: [false; 2],
            };
            Arc::new(Entry {
                number,
                file,
                interests,
                state: Lock::new(state),
            })
        });
        Self {
            shard,
            entry: Some(Arc::clone(entry)),
        }
    }

    fn entry(&self) -> &Entry {
        self.entry.as_ref().expect("only `drop` takes it")
    }

    pub(crate) fn number(&self) -> RawFd {
        self.entry().number
    }

    /// Comes before the descriptor `number` is closed or replaced.
    #[inline]
    pub(crate) fn before_close(number: RawFd) {
        // A signal handler must not take the lock, and the runtime closes only what is its own.
        let Some(table) = TABLE.get().filter(|_| !critical::is_inside()) else {
            return;
        };
        let mut entries = table.shards[number as usize % SHARDS].lock();
        if !entries.contains_key(&number) || getpid() != table.process {
            return;
        }
        let entry = entries.remove(&number).expect("it was just found");
        let duplicate = entry.fd(&entry.state.lock()).and_then(fd::duplicate);
        entry.leave_number(duplicate.ok());
    }

    /// Returns whether a poller will announce the next event.
    fn register(&self, direction: Direction) -> bool {
        let entry = self.entry();
        let register = |registry: &_| {
            entry
                .state
                .lock()
                .registrations
                .ensure(registry, direction, &entry.interests)
        };
        scheduler::with_poller(register).is_some_and(|registered| registered.is_ok())
    }

    /// Repeats `attempt`, which does not block, until it gives something other than `WouldBlock`.
    /// That error comes out if `wait` times out. The caller has just made one attempt itself.
    pub(crate) fn retry<T>(
        &self,
        direction: Direction,
        wait: &Wait,
        mut attempt: impl FnMut(BorrowedFd<'_>) -> io::Result<T>,
    ) -> io::Result<T> {
        let entry = self.entry();
        self.retry_with(direction, wait, || attempt(entry.fd(&entry.state.lock())?))
    }

    fn retry_with<T>(
        &self,
        direction: Direction,
        wait: &Wait,
        attempt: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        let readiness = self.entry().readiness(direction);
        readiness.retry(
            attempt,
            |_| false,
            |snapshot| {
                Ok(if self.register(direction) {
                    readiness.wait(snapshot, wait)
                } else {
                    pause(wait)
                })
            },
        )
    }

    /// Waits until the descriptor is ready, and no other thread has its turn in `direction`.
    pub(crate) fn take_turn(&self, direction: Direction, wait: &Wait) -> io::Result<Turn<'_>> {
        let entry = self.entry();
        let attempt = || {
            let mut state = entry.state.lock();
            let fd = entry.fd(&state)?;
            if state.is_taken[direction as usize] || !fd::is_ready(fd, direction)? {
                return Err(fd::would_block());
            }
            let number = fd.as_raw_fd();
            state.is_taken[direction as usize] = true;
            Ok(Turn {
                entry,
                direction,
                number,
            })
        };
        match attempt() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.retry_with(direction, wait, attempt)
            }
            result => result,
        }
    }

    /// As [`retry`](Self::retry), for an attempt that any of several descriptors can satisfy.
    pub(crate) fn retry_on_any<T>(
        all: &[(Self, Direction)],
        wait: &Wait,
        mut attempt: impl FnMut() -> io::Result<T>,
    ) -> io::Result<T> {
        let each = || {
            all.iter()
                .map(|(watched, direction)| watched.entry().readiness(*direction))
        };
        let mut last_wait = Ok(());
        loop {
            let snapshots = Vec::from_iter(each().map(Readiness::snapshot));
            match attempt() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    last_wait.map_err(|gave_up: WaitError| gave_up.into_error(error))?
                }
                result => return result,
            }
            if !all
                .iter()
                .all(|(watched, direction)| watched.register(*direction))
            {
                last_wait = pause(wait);
                continue;
            }
            // Nothing is allocated between joining a queue and parking.
            let mut tickets = Vec::with_capacity(all.len());
            tickets.extend(
                each()
                    .zip(snapshots.iter())
                    .map_while(|(readiness, &snapshot)| readiness.add_waiter(snapshot)),
            );
            if tickets.len() == all.len() && wait.check().is_ok() {
                wait.park();
            }
            each()
                .zip(tickets)
                .for_each(|(readiness, ticket)| readiness.withdraw(ticket));
            last_wait = wait.check();
        }
    }
}

/// Stands in for a wait in the poller.
fn pause(wait: &Wait) -> Result<(), WaitError> {
    let remaining = wait.remaining().unwrap_or(Duration::MAX);
    wait.at_most(Some(remaining.min(INTERVAL_WITHOUT_POLLER)))
        .park();
    wait.check()
}

impl Drop for Watched {
    fn drop(&mut self) {
        // The registration ends under this lock, so before anyone can close and reuse the number.
        let mut entries = self.shard.lock();
        let entry = self.entry.take().expect("this runs once");
        let is_listed = entries
            .get(&entry.number)
            .is_some_and(|listed| Arc::ptr_eq(listed, &entry));
        if is_listed && Arc::strong_count(&entry) == 2 {
            entries.remove(&entry.number);
        }
        drop(entry);
    }
}

/// The right to make one call that blocks unless the descriptor is ready.
pub(crate) struct Turn<'a> {
    entry: &'a Entry,
    direction: Direction,
    number: RawFd,
}

impl Turn<'_> {
    pub(crate) fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: it is a duplicate that the entry keeps, or the number that the caller was given.
        unsafe { BorrowedFd::borrow_raw(self.number) }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.entry.state.lock().is_taken[self.direction as usize] = false;
        self.entry.notify(self.direction);
    }
}
