//! The mutex protocol: a lock with no data, which a running thread may take ahead of the waiters.
//!
//! | state | meaning |
//! |---|---|
//! | `FREE` | any thread may take it, even if others are in the wait queue |
//! | `HELD` | it is held, and unlocking is one compare-and-swap |
//! | `CONTENDED` | it is held, and unlocking must wake the first waiter |
//!
//! Unlocking a `CONTENDED` lock frees it and wakes the first waiter, which stays in the queue.
//! Until that waiter has run, the lock moves between `FREE` and `HELD`, and no other waiter is
//! woken. The waiter then sets `CONTENDED` again, whether or not it gets the lock.
//!
//! Taking the lock ahead of the waiters is known as *barging*. It keeps a busy lock fast, but a
//! waiter could lose to it for ever. After [`MAX_LOSSES`] the waiter is *starving*. The next unlock
//! then leaves the lock held, and *offers* it to the first waiter.
//!
//! **Orderings.** Taking the lock acquires, and freeing it releases. An offer is made and accepted
//! under the wait queue's lock, which gives the same ordering. `CONTENDED` is also set and cleared
//! only under that lock, so no unlock can come between a waiter's last check and its joining the
//! queue.
//!
//! Loom models: `mutex`, `condvar`.

use crate::rt::park::{Ticket, Wait, WaitError, WaitQueue};
use crate::rt::task::Thread;
use crate::util::shim::Ordering::{Acquire, Relaxed, Release};
use crate::util::shim::{AtomicU8, Lock, spin_loop};

const FREE: u8 = 0;
const HELD: u8 = 1;
const CONTENDED: u8 = 2;

/// The models shrink both, to reach every path with few steps.
const MAX_LOSSES: u32 = if cfg!(loom) { 1 } else { 4 };
const SPINS: u32 = if cfg!(loom) { 1 } else { 4 };

#[derive(Default)]
pub(crate) struct RawMutex {
    state: AtomicU8,
    waiters: Lock<Waiters>,
}

#[derive(Default)]
struct Waiters {
    queue: WaitQueue,
    starving: bool,
    offered: bool,
}

impl RawMutex {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self {
            state: AtomicU8::new(FREE),
            waiters: Lock::new(Waiters {
                queue: WaitQueue::new(),
                starving: false,
                offered: false,
            }),
        }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> bool {
        self.state
            .compare_exchange(FREE, HELD, Acquire, Relaxed)
            .is_ok()
    }

    /// Waits for the lock, after a `try_lock` has failed.
    #[cold]
    pub(crate) fn lock_contended(&self, wait: &Wait) -> Result<(), WaitError> {
        if self.spin() {
            return Ok(());
        }
        let mut waiters = self.waiters.lock();
        let ticket = waiters.queue.join();
        let mut losses = 0;
        loop {
            let my_turn = waiters.queue.front().is_some_and(|next| next.0 == ticket);
            let accepted = my_turn && std::mem::take(&mut waiters.offered);
            if accepted || self.state.swap(CONTENDED, Acquire) == FREE {
                waiters.leave(ticket, my_turn);
                if waiters.queue.is_empty() {
                    self.state.store(HELD, Relaxed);
                }
                return Ok(());
            }
            // The lock is `CONTENDED`, so its holder will wake the next waiter.
            if let Err(error) = wait.check() {
                waiters.leave(ticket, my_turn);
                return Err(error);
            }
            waiters.starving |= my_turn && losses >= MAX_LOSSES;
            losses += u32::from(my_turn);
            drop(waiters);
            wait.park();
            waiters = self.waiters.lock();
        }
    }

    /// A holder on another core often unlocks in less time than parking takes.
    fn spin(&self) -> bool {
        for round in 0..SPINS {
            (0..2 << round).for_each(|_| spin_loop());
            match self.state.load(Relaxed) {
                FREE if self.try_lock() => return true,
                CONTENDED => break,
                _ => {}
            }
        }
        false
    }

    /// The caller holds the lock, or acts for the thread that does.
    #[inline]
    pub(crate) fn unlock(&self) {
        if self
            .state
            .compare_exchange(HELD, FREE, Release, Relaxed)
            .is_err()
        {
            self.unlock_contended();
        }
    }

    #[cold]
    fn unlock_contended(&self) {
        let mut waiters = self.waiters.lock();
        let next = waiters.next_waiter();
        if waiters.starving && next.is_some() {
            waiters.offered = true;
        } else {
            self.state.store(FREE, Release);
        }
        drop(waiters);
        if let Some(next) = next {
            next.wake();
        }
    }
}

impl Waiters {
    fn next_waiter(&self) -> Option<Thread> {
        self.queue.front().map(|(_, thread)| thread.clone())
    }

    fn leave(&mut self, ticket: Ticket, was_next: bool) {
        self.queue.leave(ticket);
        self.starving &= !was_next;
    }
}
