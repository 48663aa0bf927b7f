//! The roster protocol: which carriers a scheduler has, and when they may stop.
//!
//! ```text
//! open  --close-->  closing  --try_stop, with no thread left-->  stopped
//! ```
//!
//! The carriers stop together, once the scheduler is closing and no thread is left. A
//! carrier that exited sooner would destroy its thread-locals under the feet of its
//! residents. Only a spare leaves alone, when it has been dismissed and is drained.
//!
//! A carrier calls `try_stop` and `try_retire` before it sleeps, and whoever changes
//! what they would answer *knocks*, which makes it ask again.
//!
//! **Orderings.** Stopping, a spawn from outside, a recall and a retirement each happen
//! under the lock, so no two cross. `closing` only saves taking that lock. A carrier that
//! reads it stale has a knock coming, unless it retires: so it asks once more after that,
//! when the lock has brought it up to date. `version` changes after the list does.
//!
//! Loom models: `shutdown`, `spare`.

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::census::{Census, Tally};
use super::residents::Residents;
use crate::shim::Ordering::Relaxed;
use crate::shim::{AtomicBool, AtomicUsize, Lock};

/// What the roster needs of a carrier.
pub(crate) trait Member {
    type Resident: Clone;
    /// The sum of some carriers' statistics.
    type Totals: Copy + Default;

    fn tally(&self) -> &Tally;
    fn lodgings(&self) -> &Residents<Self::Resident>;
    fn add_to(&self, totals: &mut Self::Totals);

    /// Makes it look around before it next sleeps.
    fn knock(&self);
}

pub(crate) struct Roster<C: Member> {
    state: CachePadded<Lock<State<C>>>,
    /// Changes with the list, so that carriers know when to look at it again.
    version: AtomicUsize,
    closing: AtomicBool,
}

struct State<C: Member> {
    carriers: Vec<Arc<C>>,
    /// Spawns from outside the carriers, and the tallies of spares that have exited.
    others: Tally,
    /// The other counts of those spares.
    retired: C::Totals,
    stopped: bool,
}

impl<C: Member> Roster<C> {
    pub(crate) fn new() -> Self {
        Self {
            state: CachePadded::new(Lock::new(State {
                carriers: Vec::new(),
                others: Tally::default(),
                retired: C::Totals::default(),
                stopped: false,
            })),
            version: AtomicUsize::new(0),
            closing: AtomicBool::new(false),
        }
    }

    pub(crate) fn carriers(&self) -> Vec<Arc<C>> {
        self.state.lock().carriers.clone()
    }

    /// The carriers, if they have changed since the last call with `seen`, which starts
    /// at zero.
    #[inline]
    pub(crate) fn news(&self, seen: &mut usize) -> Option<Vec<Arc<C>>> {
        let version = self.version.load(Relaxed);
        (std::mem::replace(seen, version) != version).then(|| self.carriers())
    }

    pub(crate) fn enrol(&self, carrier: Arc<C>) {
        self.state.lock().carriers.push(carrier);
        self.version.fetch_add(1, Relaxed);
    }

    /// Takes a spare off the roster if it has no residents and is not wanted.
    pub(crate) fn try_retire(&self, spare: &C) -> bool {
        if !spare.lodgings().is_drained() {
            return false;
        }
        let mut state = self.state.lock();
        if spare.lodgings().is_accepting() {
            return false;
        }
        let tally = Census::take(std::iter::once(spare.tally()));
        state.others.count_spawns(tally.spawned);
        state.others.count_endings(tally.ended);
        spare.add_to(&mut state.retired);
        state.carriers.retain(|it| !std::ptr::eq(&**it, spare));
        self.version.fetch_add(1, Relaxed);
        drop(state);
        // The last thread may have ended here, unseen by those who are staying.
        self.try_stop();
        true
    }

    /// Makes one dismissed carrier that `is_fit` take new threads again, if there is one.
    pub(crate) fn recall(&self, is_fit: impl Fn(&C) -> bool) -> bool {
        let state = self.state.lock();
        let mut fit = state.carriers.iter().filter(|carrier| is_fit(carrier));
        fit.any(|carrier| set_accepting(&**carrier, true))
    }

    /// Makes the spares take no more threads.
    pub(crate) fn dismiss(&self, is_spare: impl Fn(&C) -> bool) {
        let state = self.state.lock();
        for spare in state.carriers.iter().filter(|carrier| is_spare(carrier)) {
            set_accepting(&**spare, false);
        }
    }

    /// The counts of every carrier that there has been.
    pub(crate) fn totals(&self) -> (Census, C::Totals) {
        let state = self.state.lock();
        let mut totals = state.retired;
        state.carriers.iter().for_each(|it| it.add_to(&mut totals));
        (state.census(), totals)
    }

    /// Counts a thread that no live thread has spawned, unless the carriers have stopped.
    #[must_use]
    pub(crate) fn admit_from_outside(&self) -> bool {
        let state = self.state.lock();
        if !state.stopped {
            state.others.count_spawns(1);
        }
        !state.stopped
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.state.lock().stopped
    }

    /// Lets the carriers stop when the last thread ends. Returns whether it has.
    pub(crate) fn close(&self) -> bool {
        self.closing.store(true, Relaxed);
        self.state.lock().knock_at_all();
        self.try_stop()
    }

    /// Each carrier calls this before it sleeps, so the last to run out of work
    /// finds that no thread is left.
    pub(crate) fn try_stop(&self) -> bool {
        if !self.closing.load(Relaxed) {
            return false;
        }
        let mut state = self.state.lock();
        if !state.stopped && state.census().live() == 0 {
            state.stopped = true;
            state.knock_at_all();
        }
        state.stopped
    }
}

impl<C: Member> State<C> {
    fn census(&self) -> Census {
        let tallies = self.carriers.iter().map(|carrier| carrier.tally());
        Census::take(tallies.chain([&self.others]))
    }

    fn knock_at_all(&self) {
        self.carriers.iter().for_each(|carrier| carrier.knock());
    }
}

/// Returns whether that is a change. The caller has the roster locked.
fn set_accepting(carrier: &impl Member, accepting: bool) -> bool {
    let is_news = carrier.lodgings().set_accepting(accepting);
    if is_news {
        carrier.knock();
    }
    is_news
}
