//! A carrier's loop: choose a thread, carry it, poll now and then, sleep when idle.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::agenda::{Agenda, Turn};
use super::gauges::Gauges;
use super::housekeeping::Housekeeping;
use super::local::Local;
use super::pace::Pace;
use super::search::Search;
use super::turn::Origin;
use crate::continuation::{Continuation, Freezer};
use crate::stack::StackCache;
use crate::stamp::Stamp;
use crate::thread::Runnable;

/// What only the loop itself uses.
pub(super) struct Shift<'a> {
    pub(super) local: &'a Local,
    /// The carrier's, which every mount uses.
    pub(super) gauges: &'a Gauges,
    pub(super) stacks: StackCache,
    pub(super) freezer: Freezer,
    /// Residents that have yielded. The woken ones are in [`Local`].
    pub(super) yielded: VecDeque<Runnable>,
    pub(super) agenda: Agenda<Runnable>,
    pub(super) pace: Pace,
    pub(super) search: Search<'a>,
    housekeeping: Housekeeping,
    /// The count of mounts when housekeeping was last told of any.
    mounts_noted: u64,
    timed: Option<Timed>,
}

/// To sample the scheduling delay, the last thread in a queue is timed.
struct Timed {
    /// The count of mounts at which it will be next.
    is_next_at: u64,
    since: Instant,
}

impl<'a> Shift<'a> {
    pub(super) fn new(local: &'a Local) -> Self {
        Self {
            local,
            gauges: &local.carrier.activity.gauges,
            stacks: StackCache::new(Arc::clone(&local.scheduler.stacks)),
            freezer: Freezer::default(),
            yielded: VecDeque::new(),
            agenda: Agenda::new(),
            pace: Pace::new(),
            search: Search::new(local),
            housekeeping: Housekeeping::default(),
            mounts_noted: 0,
            timed: None,
        }
    }

    // ANCHOR: work
    pub(super) fn work(&mut self) {
        self.begin_slice();
        while let Some((thread, origin)) = self.choose() {
            self.carry(thread, origin);
            self.poll_if_due();
        }
    }
    // ANCHOR_END: work

    /// The thread to mount next, or `None` if the carrier should exit.
    #[inline]
    fn choose(&mut self) -> Option<(Runnable, Origin)> {
        loop {
            let local = self.local;
            let any_is_woken =
                || local.carrier.inbox.has_mail() || !local.ready.borrow().is_empty();
            let found_no_new = match self.agenda.next(any_is_woken) {
                Turn::Resume(lender) => {
                    lender.record().note_carrier_returned();
                    self.publish_chains();
                    return Some((lender, Origin::Resident));
                }
                Turn::Woken => return Some((pop(&mut local.ready.borrow_mut()), Origin::Resident)),
                Turn::Yielded => return Some((pop(&mut self.yielded), Origin::Resident)),
                Turn::Start => match self.search.next_new() {
                    Some((thread, origin)) => {
                        self.local.ask_recorder();
                        if origin == Origin::Resident {
                            self.agenda.limit_starts(self.local.deque.len());
                        }
                        return Some((thread, origin));
                    }
                    None => true,
                },
                Turn::RoundIsOver => false,
            };
            if self.begin_round() == 0 && found_no_new && self.agenda.chains_set_aside() == 0 {
                self.rest()?;
            }
        }
    }

    /// Takes the sample if the timed thread is next, or else looks again when it will be.
    fn sample_delay(&mut self, now: Instant) {
        let Some(timed) = &self.timed else { return };
        if self.gauges.mounts() < timed.is_next_at {
            return self.pace.read_clock_by(timed.is_next_at);
        }
        self.gauges.note_delay(now - timed.since);
        self.timed = None;
    }

    #[inline]
    fn begin_round(&mut self) -> usize {
        let mut ready = self.local.ready.borrow_mut();
        self.local.carrier.inbox.collect(&mut ready);
        self.local.ask_recorder();
        self.agenda.begin_round(ready.len(), self.yielded.len());
        ready.len() + self.yielded.len()
    }

    /// Waits until there may be work. Gives `None` if there will never be more.
    #[inline(never)]
    fn rest(&mut self) -> Option<()> {
        let Local {
            carrier, scheduler, ..
        } = self.local;
        self.gauges.note_unmount();
        // Collecting the mail may have swallowed the knock for a forwarded thread.
        if !carrier.forwarded.is_empty() {
            return Some(());
        }
        if scheduler.roster.try_stop() || scheduler.roster.try_retire(carrier) {
            return None;
        }
        self.yielded.shrink_to(1024);
        let now = Instant::now();
        self.sample_delay(now);
        self.note_activity(now);
        let timer = carrier.activity.timers.lock().next_deadline();
        let alarms = timer.map(Instant::from).into_iter();
        let alarm = alarms.chain(self.housekeeping.due()).min();

        let mut has_polled = false;
        self.search.wait_for_work(|longest| {
            has_polled = true;
            let timeout = alarm.map(|alarm| alarm.saturating_duration_since(Instant::now()));
            let timeout = timeout.into_iter().chain(longest).min();
            let sleep = || carrier.activity.poller.lock().poll(timeout);
            if scheduler.vigil.rest(&carrier.activity.rest, sleep) {
                scheduler.wake_watchdog();
            }
        });
        match has_polled {
            true => self.begin_slice(),
            // A carrier that keeps finding work just in time must poll all the same.
            false => self.look_up(now),
        }
        self.begin_round();
        Some(())
    }

    #[inline]
    fn poll_if_due(&mut self) {
        if let Some(now) = self.pace.tick(self.gauges.mounts()) {
            self.look_up(now);
        }
    }

    #[inline(never)]
    fn look_up(&mut self, now: Instant) {
        self.sample_delay(now);
        if self.pace.slice_is_over(now) {
            self.gauges.note_unmount();
            self.agenda.end_slice();
            self.publish_chains();
            self.local.carrier.activity.poller.lock().poll_now();
            self.begin_slice();
        }
    }

    #[inline]
    fn publish_chains(&self) {
        self.gauges
            .chains_set_aside
            .set(self.agenda.chains_set_aside() as u64);
    }

    /// Follows each poll.
    #[inline(never)]
    fn begin_slice(&mut self) {
        let now = Instant::now();
        Stamp::advance(now);
        self.note_activity(now);
        self.local.carrier.fire_timers(now.into());
        self.housekeeping
            .tidy(self.local, &mut self.stacks, &mut self.freezer, now);
        self.local.ask_recorder();
        self.search.begin_slice();
        self.pace.begin_slice(now);

        let waiting = match self.local.ready.borrow().len() {
            0 => self.yielded.len(),
            woken => woken,
        };
        if self.timed.is_none() && waiting > 0 {
            self.timed = Some(Timed {
                is_next_at: self.gauges.mounts() + waiting as u64 - 1,
                since: now,
            });
            self.sample_delay(now);
        }
    }

    fn note_activity(&mut self, now: Instant) {
        let mounts = self.gauges.mounts();
        if std::mem::replace(&mut self.mounts_noted, mounts) != mounts {
            self.housekeeping.note_activity(self.local, now);
        }
    }
}

#[inline(always)]
fn pop(queue: &mut VecDeque<Runnable>) -> Runnable {
    let thread = queue.pop_front().expect("counted for this round");
    // With many threads, each is out of the cache by its turn. The record says where the
    // stack is, so it is fetched first.
    if queue.len() > 128 {
        queue[4].record().prefetch();
        queue[1]
            .carried()
            .continuation
            .iter()
            .for_each(Continuation::prefetch);
    }
    thread
}
