//! One thread's turn on a carrier: start it, mount it, and see to it when it unmounts.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::local::Pause;
use super::shift::Shift;
use super::{Happening, Unmount};
use crate::continuation::Progress;
use crate::sys::print_error;
use crate::thread::{Blocker, BlockerKind, Runnable, Wait};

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
            let pause = self.mount(&mut thread);
            if let Origin::Queue { forwarded } = origin {
                self.search
                    .placement
                    .learn(thread.record().birth.spawned_at, pause.is_none());
                if forwarded && pause.is_none() {
                    self.search.release_forwarded();
                }
            }
            match pause {
                None => return self.finish(thread),
                Some(Pause::Yield) => return self.local.push_ready(thread),
                Some(Pause::Overran) => {
                    self.pace.read_clock_next();
                    return self.local.push_ready(thread);
                }
                Some(Pause::Park(wait)) => return self.park(thread, &wait),
                Some(Pause::Lend(child)) => {
                    thread.record().note_wait(lending_to(&child));
                    self.agenda
                        .push_lender(std::mem::replace(&mut thread, child));
                    origin = Origin::Lender;
                }
            }
        }
    }

    /// Makes a new thread a resident, or fails it if there is no stack for it.
    #[inline]
    fn start(&mut self, mut thread: Runnable) -> Option<Runnable> {
        let size = thread
            .record()
            .birth
            .stack_size
            .map(|size| size.get() as usize);
        let stack = match self.stacks.take(size) {
            Ok(stack) => stack,
            Err(error) => {
                self.fail(thread, &error);
                return None;
            }
        };
        let carrier = &self.local.carrier;
        thread.bind(stack, Arc::clone(carrier));
        let mut residents = carrier.activity.residents.lock();
        thread.carried().slot = residents.insert(Arc::clone(thread.record())) as u32;
        carrier.resident_count.store(residents.len(), Relaxed);
        Some(thread)
    }

    /// Says why the thread has suspended, or gives `None` if it has ended.
    #[inline(always)]
    fn mount(&mut self, thread: &mut Runnable) -> Option<Pause> {
        let local = self.local;
        let activity = &local.carrier.activity;
        let carried = thread.carried();
        if let Some(timer) = carried.timer.take() {
            activity.timers.lock().cancel(timer, carried.slot);
        }
        local.budget.reset();
        local.leaving.store(false, Relaxed);
        let recorded_from = local.scheduler.recorder.is_on().then(Instant::now);

        activity.gauges.note_mount(carried.slot);
        // SAFETY: `start` made this carrier the thread's home, and from then on its
        // `Runnable` is queued only here.
        let progress = unsafe { thread.run() };
        activity.gauges.note_unmount();

        let pause = local
            .pause
            .take()
            .filter(|_| progress == Progress::Suspended);
        if recorded_from.is_some() {
            self.record_mount(thread, recorded_from, pause.as_ref());
        }
        pause
    }

    #[cold]
    fn record_mount(&self, thread: &Runnable, from: Option<Instant>, pause: Option<&Pause>) {
        let what = || Happening::Mount {
            thread: Arc::clone(thread.record()),
            ended_by: match pause {
                None => Unmount::End,
                Some(Pause::Yield | Pause::Overran) => Unmount::Yield,
                Some(Pause::Park(wait)) => Unmount::Park(wait.blocker),
                Some(Pause::Lend(child)) => Unmount::Park(lending_to(child)),
            },
        };
        self.local
            .scheduler
            .recorder
            .note(&self.local.carrier, from, what);
    }

    #[inline]
    fn park(&mut self, mut thread: Runnable, wait: &Wait) {
        let activity = &self.local.carrier.activity;
        activity.gauges.parks.add(1);
        thread.record().note_wait(wait.blocker);
        if let Some(deadline) = wait.deadline {
            let record = Arc::clone(thread.record());
            let carried = thread.carried();
            carried.timer = Some(activity.timers.lock().set(deadline, carried.slot, record));
        }
        if let Some(woken_meanwhile) = thread.park() {
            self.local.push_ready(woken_meanwhile);
        }
    }

    #[inline]
    fn finish(&mut self, mut thread: Runnable) {
        let slot = thread.carried().slot as usize;
        thread.finish(|stack| {
            self.stacks.give(stack);
            let carrier = &self.local.carrier;
            let mut residents = carrier.activity.residents.lock();
            residents.remove(slot);
            carrier.resident_count.store(residents.len(), Relaxed);
            drop(residents);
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

fn lending_to(child: &Runnable) -> Blocker {
    Blocker::new(BlockerKind::Lend, child.record().birth.id.as_u64())
}
