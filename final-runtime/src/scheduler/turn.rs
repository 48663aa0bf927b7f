//! One thread's turn on a carrier: start it, mount it, and see to it when it unmounts.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::pause::Reason;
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
    pub(super) fn carry(&mut self, mut thread: Runnable, mut origin: Origin) {
        loop {
            if origin != Origin::Resident {
                let Some(started) = self.start(thread) else {
                    return;
                };
                thread = started;
            }
            let pause = match self.local.scheduler.recorder.is_on() {
                true => self.mount_and_record(&mut thread, origin),
                false => self.mount_any(&mut thread, origin),
            };
            let only_child = self.local.only_child.take();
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
                None => return self.finish(thread),
                Some(Reason::Yield) => return self.put_back(thread),
                Some(Reason::Overran) => {
                    self.pace.read_clock_within(1);
                    return self.put_back(thread);
                }
                Some(reason @ (Reason::Park | Reason::ParkUntil)) => {
                    if reason == Reason::ParkUntil {
                        self.set_timer(&mut thread);
                    }
                    self.park(thread);
                    // One partner at most, or a line of them could keep the carrier.
                    let child = only_child.filter(|_| origin != Origin::Partner);
                    let Some(partner) = child.and_then(|child| self.search.claim_partner(child))
                    else {
                        return;
                    };
                    (thread, origin) = (partner, Origin::Partner);
                }
                Some(Reason::Lend) => {
                    let child = self
                        .local
                        .note
                        .child
                        .take()
                        .expect("written with the reason");
                    thread
                        .record()
                        .note_wait_bits(self.local.note.blocker.get());
                    self.agenda
                        .push_lender(std::mem::replace(&mut thread, child));
                    origin = Origin::Lender;
                }
            }
        }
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

    #[inline(always)]
    fn mount_any(&mut self, thread: &mut Runnable, origin: Origin) -> Option<Reason> {
        match thread.record().birth.kind {
            Kind::Compact => self.mount_compact(thread, origin != Origin::Resident),
            Kind::Resident | Kind::Migrating => self.mount(thread),
        }
    }

    /// Runs a compact thread. A new one was started on a vacant stack.
    #[inline(never)]
    fn mount_compact(&mut self, thread: &mut Runnable, is_new: bool) -> Option<Reason> {
        let slot = thread.carried().slot;
        if !is_new {
            self.freezer.thaw(
                slot,
                thread.carried().continuation.as_ref().expect("started"),
            );
        }
        let gauges = &self.local.carrier.activity.gauges;
        gauges.bytes_frozen.set(self.freezer.bytes_frozen);
        gauges.bytes_thawed.set(self.freezer.bytes_thawed);

        let pause = self.mount(thread);
        match (&pause, &thread.carried().continuation) {
            (Some(_), Some(continuation)) => self.freezer.note_suspended(slot, continuation),
            _ => self.freezer.note_ended(slot),
        }
        pause
    }

    /// Says why the thread has suspended, or gives `None` if it has ended.
    #[inline(always)]
    fn mount(&mut self, thread: &mut Runnable) -> Option<Reason> {
        let local = self.local;
        let activity = &local.carrier.activity;
        let carried = thread.carried();
        if std::mem::take(&mut carried.has_timer) {
            activity.timers.lock().cancel(carried.slot);
        }
        carried.spans.enter_all();
        local.budget.reset();

        activity.gauges.note_mount(carried.slot);
        // SAFETY: `start` made this carrier the thread's home, and unless it migrates
        // its `Runnable` is queued only here. A compact one comes through `mount_compact`.
        let progress = unsafe { thread.run() };

        let pause = local.note.take_reason();
        debug_assert_eq!(pause.is_some(), progress == Progress::Suspended);
        thread.carried().spans.exit_all();
        pause
    }

    #[cold]
    #[inline(never)]
    fn mount_and_record(&mut self, thread: &mut Runnable, origin: Origin) -> Option<Reason> {
        let from = Some(Instant::now());
        let pause = self.mount_any(thread, origin);
        let what = || Happening::Mount {
            thread: thread.record().clone(),
            ended_by: match pause {
                None => Unmount::End,
                Some(Reason::Yield | Reason::Overran) => Unmount::Yield,
                Some(_) => Unmount::Park(Blocker::from_bits(self.local.note.blocker.get())),
            },
        };
        self.local
            .scheduler
            .recorder
            .note(&self.local.carrier, from, what);
        pause
    }

    #[inline]
    fn set_timer(&self, thread: &mut Runnable) {
        let (carried, deadline) = (thread.carried(), self.local.note.deadline.get());
        let timers = &self.local.carrier.activity.timers;
        timers
            .lock()
            .set(carried.slot, deadline.expect("written with the reason"));
        carried.has_timer = true;
    }

    // ANCHOR: park
    #[inline(always)]
    fn park(&mut self, thread: Runnable) {
        self.local.carrier.activity.gauges.parks.add(1);
        thread
            .record()
            .note_wait_bits(self.local.note.blocker.get());
        if let Some(woken_meanwhile) = thread.park() {
            schedule(woken_meanwhile);
        }
    }
    // ANCHOR_END: park

    #[inline]
    fn finish(&mut self, mut thread: Runnable) {
        let slot = thread.carried().slot;
        self.local.carrier.activity.gauges.note_unmount();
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
