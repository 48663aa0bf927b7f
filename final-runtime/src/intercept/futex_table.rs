//! The futex protocol: no wake is lost between a waiter's look at the word and its park.
//!
//! It is what the kernel does for OS threads. A waiter counts itself into its address's bucket,
//! and then reads the word. A waker has changed the word, and then reads the count. So the waiter
//! sees the change, or the waker sees the waiter and takes the lock, behind which it is queued.
//!
//! A signal handler must not take that lock, since the code that it has interrupted may hold it.
//! It only [notes](Bucket::defer_wake) the address, and another thread wakes the waiters. A futex
//! may wake a waiter for no reason, so waking too many is allowed.
//!
//! **Orderings.** Each side has a `SeqCst` fence between its write and its read. On x86-64 a
//! waker's system call can serve as its fence. A deferred wake
//! releases the change of the word to whoever serves it, and the lock passes it on to the waiters.
//!
//! Loom models: `futex`.

use rustc_hash::FxHashMap;

use crate::rt::park::WaitQueue;
use crate::rt::task::WaitPolicy;
use crate::util::shim::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use crate::util::shim::{AtomicUsize, Lock, fence};

/// Futex words are aligned, so neither of these is the address of one.
const NO_ADDRESS: usize = 0;
const SEVERAL_ADDRESSES: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Woken,
    WordChanged,
    TimedOut,
}

/// A compact thread cannot run while another holds its run stack. So it must not use up a wake, and
/// the two kinds have a queue each.
#[derive(Clone, Copy)]
pub(super) enum Waiter {
    Ordinary,
    Compact,
}

/// The virtual threads that wait on the addresses with one hash.
#[derive(Default)]
pub(super) struct Bucket {
    /// How many are in the queues, or are about to look at their words.
    waiters: AtomicUsize,
    deferred: AtomicUsize,
    futexes: Lock<FxHashMap<usize, Futex>>,
}

#[derive(Default)]
struct Futex {
    /// One for each kind of [`Waiter`].
    queues: [WaitQueue; 2],
    /// The threads that have a ticket of a queue, even if they have been woken.
    users: usize,
}

impl Bucket {
    /// Parks until a wake of `address`, if `is_unchanged`. That reads the word.
    pub(super) fn wait(
        &self,
        address: usize,
        waiter: Waiter,
        is_unchanged: impl FnOnce() -> bool,
        wait: &impl WaitPolicy,
    ) -> Outcome {
        let mut futexes = self.futexes.lock();
        self.waiters.fetch_add(1, Relaxed);
        fence(SeqCst);
        if !is_unchanged() {
            self.waiters.fetch_sub(1, Relaxed);
            return Outcome::WordChanged;
        }
        let futex = futexes.entry(address).or_default();
        futex.users += 1;
        let ticket = futex.queues[waiter as usize].join();
        loop {
            drop(futexes);
            wait.park();
            let has_timed_out = wait.check().is_err();
            futexes = self.futexes.lock();
            let futex = futexes.get_mut(&address).expect("this thread is a user");
            let queue = &mut futex.queues[waiter as usize];
            if queue.contains(ticket) && !has_timed_out {
                continue;
            }
            let outcome = if queue.leave(ticket) {
                self.waiters.fetch_sub(1, Relaxed);
                Outcome::TimedOut
            } else {
                Outcome::Woken
            };
            futex.users -= 1;
            if futex.users == 0 {
                futexes.remove(&address);
                // A burst of waiters has left a large table.
                if futexes.capacity() > 8 * futexes.len().max(1) {
                    futexes.shrink_to_fit();
                }
            }
            return outcome;
        }
    }

    /// Whether a wake has anything to do here. The caller has changed the word. This is safe to
    /// call in a signal handler.
    #[inline]
    pub(super) fn may_have_waiters(&self) -> bool {
        fence(SeqCst);
        self.counts_waiters()
    }

    /// The same, for a caller that has made the fence in another way, or wants only a guess.
    #[inline]
    pub(super) fn counts_waiters(&self) -> bool {
        self.waiters.load(Relaxed) != 0
    }

    /// Wakes up to `count` waiters of `address` of each kind, and gives the number of ordinary ones.
    pub(super) fn wake(&self, address: usize, count: usize) -> usize {
        let mut futexes = self.futexes.lock();
        futexes
            .get_mut(&address)
            .map_or(0, |futex| self.wake_some(futex, count))
    }

    fn wake_some(&self, futex: &mut Futex, count: usize) -> usize {
        let [ordinary, compact] = futex.queues.each_mut().map(|queue| {
            let waiters = (0..count).map_while(|_| queue.notify_oldest());
            waiters.map(|waiter| waiter.wake()).count()
        });
        self.waiters.fetch_sub(ordinary + compact, Relaxed);
        ordinary
    }

    /// Asks the next [`serve_deferred`](Self::serve_deferred) to wake every waiter of `address`.
    /// This is safe to call in a signal handler.
    pub(super) fn defer_wake(&self, address: usize) {
        let add = |noted| {
            let is_alone = noted == NO_ADDRESS || noted == address;
            Some(if is_alone { address } else { SEVERAL_ADDRESSES })
        };
        let _ = self.deferred.fetch_update(AcqRel, Relaxed, add);
    }

    pub(super) fn serve_deferred(&self) {
        match self.deferred.swap(NO_ADDRESS, Acquire) {
            NO_ADDRESS => {}
            SEVERAL_ADDRESSES => {
                for futex in self.futexes.lock().values_mut() {
                    self.wake_some(futex, usize::MAX);
                }
            }
            address => _ = self.wake(address, usize::MAX),
        }
    }
}
