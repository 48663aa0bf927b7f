//! One thread's turn on a carrier: start it, mount it, and see to it when it unmounts.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::pause::{Headline, Reason};
use super::shift::Shift;
use super::{Happening, Unmount, schedule};
use crate::continuation::{Footing, Progress};
use crate::sys::print_error;
use crate::thread::{Blocker, Kind, Runnable};

/// How a thread came to be mounted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Resident,
    /// It is new, from one of the queues.
    Queue {
        forwarded: bool,
    },
    /// It is new, and its joiner claimed it.
    Lender,
    /// It is new, and the only child of a thread that has just parked.
    Partner,
}

impl Shift<'_> {
    /// Runs `thread`, and any thread that it lends the carrier to, up to a pause.
    #[inline(always)]
    pub(super) fn carry(&mut self, thread: Runnable, origin: Origin) {
        let mut next = Some((thread, origin));
        // With its origin known, a resident's turn compiles to much less.
        if let Some((thread, _)) = next.take_if(|_| origin == Origin::Resident) {
            next = self.give_turn(thread, Origin::Resident);
        }
        while let Some((thread, origin)) = next {
            let Some(thread) = self.start(thread) else {
                return;
            };
            next = self.give_turn(thread, origin);
        }
    }

    /// Mounts a thread once. Gives the new thread that is to run straight after it, if any.
    #[inline(always)]
    fn give_turn(&mut self, mut thread: Runnable, origin: Origin) -> Option<(Runnable, Origin)> {
        let is_plain =
            !self.local.is_recording.get() && thread.record().birth.kind != Kind::Compact;
        let headline = match is_plain {
            true => self.mount(&mut thread),
            false => self.mount_unusual(&mut thread, origin),
        };
        let (local, pause) = (self.local, headline.reason());
        let only_child = local.only_child.take();
        if let Origin::Queue { forwarded } = origin {
            self.search.placement.learn(
                thread.record().birth.spawned_at,
                pause.is_none(),
                only_child.is_some(),
            );
            if forwarded && pause.is_none() {
                self.search.release_forwarded();
            }
        }
        match pause {
            None => self.finish(thread),
            Some(Reason::Yield) => self.put_back(thread),
            Some(Reason::Overran) => {
                self.pace.read_clock_by(0);
                self.put_back(thread);
            }
            Some(reason @ (Reason::Park | Reason::ParkUntil)) => {
                if reason == Reason::ParkUntil {
                    self.set_timer(&mut thread);
                }
                self.park(thread, headline);
                // One partner at most, or a line of them could keep the carrier.
                let child = only_child.filter(|_| origin != Origin::Partner)?;
                return Some((self.search.claim_partner(child)?, Origin::Partner));
            }
            Some(Reason::Lend) => {
                let child = local.note.child.take().expect("written with the reason");
                thread.record().note_wait_bits(headline.0);
                self.agenda.push_lender(thread);
                return Some((child, Origin::Lender));
            }
        }
        None
    }

    /// Makes a new thread a resident, or fails it if there is no stack for it.
    #[inline(always)]
    fn start(&mut self, mut thread: Runnable) -> Option<Runnable> {
        let (birth, pool) = (&thread.record().birth, &self.local.scheduler.stacks);
        let footing = match birth.kind {
            Kind::Resident | Kind::Migrating => {
                self.stacks.take(birth.stack_size()).map(Footing::Own)
            }
            Kind::Compact => {
                let size = birth.stack_size().unwrap_or(pool.default_size());
                self.freezer.vacant_stack(size, pool).map(Footing::Shared)
            }
        };
        match footing {
            // SAFETY: a shared stack has just been vacated.
            Ok(footing) => unsafe { thread.bind(footing, Arc::clone(&self.local.carrier)) },
            Err(error) => {
                self.fail(thread, &error);
                return None;
            }
        }
        self.local.carrier.lodge(&mut thread);
        Some(thread)
    }

    #[inline]
    fn put_back(&mut self, thread: Runnable) {
        match thread.record().birth.kind {
            Kind::Migrating => self.local.push_migrant(thread),
            Kind::Resident | Kind::Compact => self.yielded.push_back(thread),
        }
    }

    #[cold]
    #[inline(never)]
    fn mount_unusual(&mut self, thread: &mut Runnable, origin: Origin) -> Headline {
        let from = self.local.is_recording.get().then(Instant::now);
        let headline = match thread.record().birth.kind {
            Kind::Compact => self.mount_compact(thread, origin != Origin::Resident),
            Kind::Resident | Kind::Migrating => self.mount(thread),
        };
        if from.is_some() {
            let what = || Happening::Mount {
                thread: thread.record().clone(),
                ended_by: match headline.reason() {
                    None => Unmount::End,
                    Some(Reason::Yield | Reason::Overran) => Unmount::Yield,
                    Some(_) => Unmount::Park(Blocker::from_bits(headline.0)),
                },
            };
            let recorder = &self.local.scheduler.recorder;
            recorder.note(&self.local.carrier, from, what);
        }
        headline
    }

    /// Runs a compact thread. A new one was started on a vacant stack.
    fn mount_compact(&mut self, thread: &mut Runnable, is_new: bool) -> Headline {
        let slot = thread.carried().slot;
        if !is_new {
            self.freezer.thaw(
                slot,
                thread.carried().continuation.as_ref().expect("started"),
            );
        }
        self.gauges.bytes_frozen.set(self.freezer.bytes_frozen);
        self.gauges.bytes_thawed.set(self.freezer.bytes_thawed);

        let headline = self.mount(thread);
        match (headline.reason(), &thread.carried().continuation) {
            (Some(_), Some(continuation)) => self.freezer.note_suspended(slot, continuation),
            _ => self.freezer.note_ended(slot),
        }
        headline
    }

    /// Runs the thread until it suspends or ends.
    #[inline(always)]
    fn mount(&mut self, thread: &mut Runnable) -> Headline {
        let local = self.local;
        let carried = thread.carried();
        if std::mem::take(&mut carried.has_timer) {
            local.carrier.activity.timers.lock().cancel(carried.slot);
        }
        carried.spans.enter_all();
        local.budget.reset();

        self.gauges.note_mount(carried.slot);
        // SAFETY: `start` made this carrier the thread's home, and unless it migrates
        // its `Runnable` is queued only here. A compact one comes through `mount_compact`.
        let progress = unsafe { thread.run() };

        let headline = self.local.note.take_headline();
        debug_assert_eq!(headline.reason().is_some(), progress == Progress::Suspended);
        thread.carried().spans.exit_all();
        headline
    }

    // ANCHOR: park
    #[inline(always)]
    fn park(&self, thread: Runnable, headline: Headline) {
        thread.record().note_wait_bits(headline.0);
        if let Some(woken_meanwhile) = thread.park() {
            schedule(woken_meanwhile);
        }
        self.gauges.parks.add(1);
    }
    // ANCHOR_END: park

    #[inline]
    fn set_timer(&self, thread: &mut Runnable) {
        let (carried, deadline) = (thread.carried(), self.local.note.deadline.get());
        let timers = &self.local.carrier.activity.timers;
        timers
            .lock()
            .set(carried.slot, deadline.expect("written with the reason"));
        carried.has_timer = true;
    }

    #[inline]
    fn finish(&mut self, mut thread: Runnable) {
        let slot = thread.carried().slot;
        self.gauges.note_unmount();
        thread.finish(|footing| {
            if let Footing::Own(stack) = footing {
                self.stacks.give(stack);
            }
            self.local.carrier.activity.residents.remove(slot);
            self.count_ending();
        });
    }

    #[cold]
    fn fail(&self, thread: Runnable, error: &io::Error) {
        let reason = format!("{} could not start: {error}", thread.record().birth);
        // Nobody may ever join the thread, so the failure is printed, as a panic would
        // be. Where one thread fails thousands tend to, so the later ones are counted.
        let failures = self.local.scheduler.failed_starts.fetch_add(1, Relaxed) + 1;
        match failures {
            1..=3 => print_error(format_args!("{reason}\n")),
            _ if failures == 10u64.pow(failures.ilog10()) => {
                print_error(format_args!(
                    "{failures} virtual threads could not start so far\n"
                ));
            }
            _ => {}
        }
        thread.abandon(reason, || self.count_ending());
    }

    #[inline]
    fn count_ending(&self) {
        self.local.scheduler.discharge();
        self.local.carrier.activity.tally.count_endings(1);
    }
}
