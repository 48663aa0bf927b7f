//! The table of the descriptors on which calls wait or have waited, by number.
//!
//! In the kernel, a call that waits keeps its file open, even if another thread closes the
//! descriptor. Here the closing thread gives the waiters a duplicate to go on with. A close that
//! is not intercepted is noticed when a call next checks that number, and the old waiters fail.
//!
//! **Orderings.** A shard's lock comes before an entry's. Each attempt is made under the entry's, so
//! that none is made with a number that has been closed. A close that misses an entry in `LISTED`
//! is racing with the start of the call, and counts as one that is not intercepted.

use std::io;
use std::ops::Deref;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use rustix::io::Errno;
use rustix::process::{Pid, getpid};

use super::hint::{self, Hint};
use crate::rt::io::readiness::Interests;
use crate::rt::io::registrations::Registrations;
use crate::rt::poller::PollerId;
use crate::sys::fd::{self, Direction};
use crate::sys::per_process::PerProcess;
use crate::util::critical;
use crate::util::shim::Lock;

const SHARDS: usize = 256;

static TABLE: PerProcess<Table> = PerProcess::new();

/// How many entries there are for the numbers with each remainder. It saves most closes a lock.
static LISTED: [AtomicU32; 1 << 14] = [const { AtomicU32::new(0) }; 1 << 14];

#[inline]
fn listed(number: RawFd) -> &'static AtomicU32 {
    &LISTED[number as usize % LISTED.len()]
}

struct Table {
    /// The child of a `vfork` shares this memory, but not the descriptors.
    process: Pid,
    shards: Box<[Lock<Entries>]>,
}

impl Table {
    fn shard(&self, number: RawFd) -> &Lock<Entries> {
        &self.shards[number as usize % SHARDS]
    }

    /// Gives `None` if `number` has no entry, and perhaps also if it has just been given one.
    #[inline]
    fn if_listed(number: RawFd) -> Option<&'static Self> {
        (listed(number).load(Relaxed) != 0).then(|| TABLE.get())?
    }
}

#[derive(Default)]
struct Entries(FxHashMap<RawFd, Arc<Entry>>);

impl Entries {
    fn remove(&mut self, number: RawFd) -> Option<Arc<Entry>> {
        let entry = self.0.remove(&number)?;
        listed(number).fetch_sub(1, Relaxed);
        Some(entry)
    }

    /// The entry for the file that has `number` now, as the kernel confirms.
    fn checked(&mut self, number: RawFd) -> Arc<Entry> {
        if let Some(entry) = self.0.get(&number) {
            if entry.is_for_this_file() {
                return Arc::clone(entry);
            }
            hint::distrust();
            entry.leave_number(Descriptor::Replaced);
            self.remove(number);
        }
        let entry = Arc::new(Entry::new(number));
        listed(number).fetch_add(1, Relaxed);
        self.0.insert(number, Arc::clone(&entry));
        entry
    }
}

pub(super) struct Entry {
    pub(super) number: RawFd,
    pub(super) interests: Arc<Interests>,
    pub(super) state: Lock<State>,
}

pub(super) struct State {
    /// Before `descriptor`, so that they end before a duplicate closes.
    pub(super) registrations: Registrations,
    descriptor: Descriptor,
    /// Whether the entry stays in the table while no call uses it.
    pub(super) is_kept: bool,
    pub(super) sides: [Side; 2],
}

/// What belongs to one direction.
#[derive(Default)]
pub(super) struct Side {
    /// Whether a thread has its [`Turn`](super::Turn).
    pub(super) is_taken: bool,
    /// The poller that was last asked for its events.
    pub(super) poller: Option<PollerId>,
    pub(super) hint: Option<Hint>,
}

enum Descriptor {
    Callers,
    Duplicate(OwnedFd),
    /// It was closed when the process had no descriptor left for a duplicate.
    Lost,
    /// It was closed unseen, and the number may have another file.
    Replaced,
}

impl State {
    pub(super) fn is_replaced(&self) -> bool {
        matches!(self.descriptor, Descriptor::Replaced)
    }
}

impl Entry {
    fn new(number: RawFd) -> Self {
        let entry = Self {
            number,
            interests: Arc::default(),
            state: Lock::new(State {
                registrations: Registrations::default(),
                descriptor: Descriptor::Callers,
                is_kept: false,
                sides: Default::default(),
            }),
        };
        entry.expect_events();
        entry
    }

    /// Registering reports what is ready already, and so does renewing a registration. So a call
    /// that has made its first attempt need not make another before an event.
    fn expect_events(&self) {
        self.interests.read.expect_event();
        self.interests.write.expect_event();
    }

    /// Whether its number has been closed, and the waiters go on with a duplicate.
    pub(super) fn is_closed(&self) -> bool {
        matches!(self.state.lock().descriptor, Descriptor::Duplicate(_))
    }

    fn is_for_this_file(&self) -> bool {
        self.expect_events();
        self.state.lock().registrations.renew()
    }

    pub(super) fn fd<'a>(&self, state: &'a State) -> io::Result<BorrowedFd<'a>> {
        match &state.descriptor {
            // SAFETY: it goes only to system calls that the waiters could have made with the same
            // number. `close` changes `descriptor` first, unless a signal handler calls it.
            Descriptor::Callers => Ok(unsafe { BorrowedFd::borrow_raw(self.number) }),
            Descriptor::Duplicate(duplicate) => Ok(duplicate.as_fd()),
            Descriptor::Lost | Descriptor::Replaced => Err(Errno::BADF.into()),
        }
    }

    /// Ends the use of the caller's number. The waiters go on with `next`.
    fn leave_number(&self, next: Descriptor) {
        let mut state = self.state.lock();
        state.descriptor = next;
        if state.is_replaced() {
            state.registrations.forget_number();
        }
        state.registrations = Registrations::default();
        drop(state);
        drop(self.interests.read.signal_all());
        drop(self.interests.write.signal_all());
    }

    /// Makes a waiter in `direction` try again. No future waits here, so there is no waker.
    pub(super) fn notify(&self, direction: Direction) {
        drop(self.interests.of(direction).signal(false));
    }
}

/// One call's share of an entry.
pub(super) struct Handle {
    shard: &'static Lock<Entries>,
    /// It is cloned and dropped only under the shard's lock.
    entry: Option<Arc<Entry>>,
}

impl Handle {
    pub(super) fn checked(number: RawFd) -> Self {
        let table = TABLE.get_or_init(|| Table {
            process: getpid(),
            shards: (0..SHARDS).map(|_| Lock::default()).collect(),
        });
        let shard = table.shard(number);
        let entry = Some(shard.lock().checked(number));
        Self { shard, entry }
    }

    /// The entry that `number` has, which may be for a file that was closed unseen.
    #[inline]
    pub(super) fn unchecked(number: RawFd) -> Option<Self> {
        let shard = Table::if_listed(number)?.shard(number);
        let entry = Some(Arc::clone(shard.lock().0.get(&number)?));
        Some(Self { shard, entry })
    }

    /// Makes an unchecked handle a checked one. A close that was seen has settled its file already.
    pub(super) fn check(&mut self) {
        let mut entries = self.shard.lock();
        let is_settled = matches!(
            self.state.lock().descriptor,
            Descriptor::Duplicate(_) | Descriptor::Lost
        );
        if !is_settled {
            self.entry = Some(entries.checked(self.number));
        }
    }
}

impl Deref for Handle {
    type Target = Entry;

    #[inline]
    fn deref(&self) -> &Entry {
        self.entry.as_ref().expect("only `drop` takes it")
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // The registration ends under this lock, so before anyone can close and reuse the number.
        let mut entries = self.shard.lock();
        let entry = self.entry.take().expect("this runs once");
        let is_this = |listed| Arc::ptr_eq(listed, &entry);
        if Arc::strong_count(&entry) == 2
            && !entry.state.lock().is_kept
            && entries.0.get(&entry.number).is_some_and(is_this)
        {
            entries.remove(entry.number);
        }
        drop(entry);
    }
}

/// Comes before the descriptor `number` is closed or replaced.
#[inline]
pub(crate) fn before_close(number: RawFd) {
    // A signal handler must not take the lock, and the runtime closes only what is its own.
    let Some(table) = Table::if_listed(number).filter(|_| !critical::is_inside()) else {
        return;
    };
    let mut entries = table.shard(number).lock();
    if !entries.0.contains_key(&number) || getpid() != table.process {
        return;
    }
    let entry = entries.remove(number).expect("it was just found");
    if Arc::strong_count(&entry) > 1 {
        let duplicate = entry.fd(&entry.state.lock()).and_then(fd::duplicate);
        entry.leave_number(duplicate.map_or(Descriptor::Lost, Descriptor::Duplicate));
    }
}

/// Drops the entry of `number` if no call is using it. A poller takes each number once, so this
/// comes before an owner of the descriptor registers it.
pub(in crate::rt::io) fn release(number: RawFd) {
    if let Some(table) = Table::if_listed(number) {
        let mut entries = table.shard(number).lock();
        let is_idle = |entry| Arc::strong_count(entry) == 1;
        if entries.0.get(&number).is_some_and(is_idle) {
            entries.remove(number);
        }
    }
}
