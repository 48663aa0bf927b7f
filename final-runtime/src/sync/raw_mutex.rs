//! The mutex protocol: a lock with no data, that lets running threads barge.
//!
//! | state | meaning |
//! |---|---|
//! | `FREE` | anyone may take it, ahead of the line |
//! | `HELD` | unlocking is one compare-and-swap |
//! | `CONTENDED` | held, and unlocking must wake the next in line |
//!
//! Unlocking a `CONTENDED` lock frees it and wakes one waiter, who keeps its place.
//! Until that waiter has run, the lock moves between `FREE` and `HELD`, and nobody
//! else is woken. The waiter then sets `CONTENDED` again, whether it wins or loses.
//!
//! Barging is what keeps a busy lock fast, but the waiter could lose for ever. After
//! [`MAX_LOSSES`] it is *starving*, and the next unlock leaves the lock held and
//! *offers* it to whoever is next in line.
//!
//! **Orderings.** Taking the lock acquires and freeing it releases. An offer passes
//! under the line's lock, which orders it just as well. `CONTENDED` is set and
//! cleared only under that lock too, so an unlock cannot slip between a waiter's
//! last look and its joining the line.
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
    line: Lock<Line>,
}

#[derive(Default)]
struct Line {
    waiters: WaitQueue,
    starving: bool,
    offered: bool,
}

impl RawMutex {
    #[cfg(not(loom))]
    pub(crate) const fn new() -> Self {
        Self {
            state: AtomicU8::new(FREE),
            line: Lock::new(Line {
                waiters: WaitQueue::new(),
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

    /// Follows a `try_lock` that failed.
    #[cold]
    pub(crate) fn lock_contended(&self, wait: &Wait) -> Result<(), WaitError> {
        if self.spin() {
            return Ok(());
        }
        let mut line = self.line.lock();
        let ticket = line.waiters.join();
        let mut losses = 0;
        loop {
            let my_turn = line.waiters.front().is_some_and(|next| next.0 == ticket);
            let accepted = my_turn && std::mem::take(&mut line.offered);
            if accepted || self.state.swap(CONTENDED, Acquire) == FREE {
                line.leave(ticket, my_turn);
                if line.waiters.is_empty() {
                    self.state.store(HELD, Relaxed);
                }
                return Ok(());
            }
            // The lock is `CONTENDED`, so its holder will see to the other waiters.
            if let Err(error) = wait.check() {
                line.leave(ticket, my_turn);
                return Err(error);
            }
            line.starving |= my_turn && losses >= MAX_LOSSES;
            losses += u32::from(my_turn);
            drop(line);
            wait.park();
            line = self.line.lock();
        }
    }

    /// A holder on another core is often done sooner than a park would be.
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
        let mut line = self.line.lock();
        let next = line.next_waiter();
        if line.starving && next.is_some() {
            line.offered = true;
        } else {
            self.state.store(FREE, Release);
        }
        drop(line);
        if let Some(next) = next {
            next.wake();
        }
    }
}

impl Line {
    fn next_waiter(&self) -> Option<Thread> {
        self.waiters.front().map(|(_, thread)| thread.clone())
    }

    fn leave(&mut self, ticket: Ticket, was_next: bool) {
        self.waiters.leave(ticket);
        self.starving &= !was_next;
    }
}
