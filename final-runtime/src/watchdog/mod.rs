//! The watchdog: an OS thread that notices when a virtual thread keeps its carrier.
//!
//! It looks at each carrier four times in a threshold. A carrier that shows the same
//! mount twice is a suspect, and the OS is asked what it is doing. Once it is found
//! stuck, the watchdog limits the damage and reports it.
//!
//! It writes to no stream, and the only code of the user's that it can run is the waker of
//! a task that awaits one of a stuck carrier's sockets. So nothing that a stuck thread
//! holds should stop it.

mod capture;
mod event;
mod lines;
mod report;
mod spares;
mod suspect;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::runtime::Core;
use crate::scheduler::{Carrier, Happening};
use crate::stamp::Stamp;
pub use event::{Cause, PinnedEvent, TracePinned};
pub(crate) use report::PinnedHandler;
use report::Reporter;
use suspect::Suspect;

/// When a stall that has not ended is reported anyway, and how long others must have
/// waited for the default message.
const LONG: Duration = Duration::from_secs(1);

/// Waking the watchdog costs a carrier a system call, so it stays up through short lulls.
const LULL: Duration = Duration::from_millis(100);

/// The coarse clock advances at least this often while threads run.
const LONGEST_TICK: Duration = Duration::from_millis(10);

struct Watchdog<'a> {
    core: &'a Arc<Core>,
    suspects: Vec<Suspect>,
    reporter: Reporter<'a>,
}

/// The watchdog's life.
pub(crate) fn watch(core: &Arc<Core>) {
    let scheduler = &core.scheduler;
    scheduler.appoint_watchdog();
    let _member = lines::enrol(scheduler);
    let tick = LONGEST_TICK.min(core.settings.pinned_threshold / 4);
    let mut watchdog = Watchdog {
        core,
        suspects: Vec::new(),
        reporter: Reporter::new(core),
    };

    let (mut mounts, mut last_mount) = (0, Instant::now());
    while !scheduler.has_stopped() {
        let (now, carriers) = (Instant::now(), scheduler.carriers());
        Stamp::advance(now);
        watchdog.look(&carriers, now);
        spares::manage(core, &carriers, &watchdog.suspects);

        let count = carriers.iter().map(|carrier| carrier.mounts()).sum();
        if std::mem::replace(&mut mounts, count) != count {
            last_mount = now;
        } else if now - last_mount > LULL && watchdog.suspects.is_empty() {
            scheduler.doze();
            last_mount = Instant::now();
            continue;
        }
        std::thread::park_timeout(tick);
    }
    for mut suspect in std::mem::take(&mut watchdog.suspects) {
        watchdog.emit(&mut suspect, false);
    }
    watchdog.reporter.finish();
}

impl Watchdog<'_> {
    fn look(&mut self, carriers: &[Arc<Carrier>], now: Instant) {
        for mut suspect in std::mem::take(&mut self.suspects) {
            if suspect.examine(now) {
                self.attend_to(&mut suspect, carriers, now);
                self.suspects.push(suspect);
            } else {
                suspect.carrier.set_stuck_in(None);
                self.emit(&mut suspect, false);
            }
        }
        for carrier in carriers {
            if !self
                .suspects
                .iter()
                .any(|suspect| suspect.carrier == *carrier)
            {
                self.suspects.extend(Suspect::new(carrier, now));
            }
        }
    }

    /// Called at each tick of a mount that goes on.
    fn attend_to(&mut self, suspect: &mut Suspect, carriers: &[Arc<Carrier>], now: Instant) {
        let Core {
            scheduler,
            settings,
            ..
        } = &**self.core;
        if suspect.held() < settings.pinned_threshold {
            return;
        }
        if !suspect.carrier.is_stuck() {
            suspect.carrier.set_stuck_in(Some(suspect.thread.birth.id));
            self.core.pinned_events.fetch_add(1, Relaxed);
            suspect.unreported = true;
            if settings.trace_pinned == TracePinned::Full {
                suspect.backtrace = capture::backtrace(&suspect.carrier, suspect.mount);
            }
        }
        scheduler.cover_for(&suspect.carrier);

        let ready = suspect.ready_residents(now);
        if ready > 0 && suspect.lines_are_due(now) {
            lines::unblock_behind(&suspect.carrier);
        }
        let nowhere_to_start = carriers.len() == settings.max_carriers
            && carriers.iter().all(|carrier| carrier.is_stuck());
        let unstarted = if nowhere_to_start {
            scheduler.waiting_for_any_carrier()
        } else {
            0
        };
        suspect.note_waiting(ready + unstarted, now);

        if now - suspect.since >= LONG {
            self.emit(suspect, true);
        }
        if suspect.has_just_kept_others_waiting(LONG, now) {
            self.reporter.warn(suspect.event(true));
        }
    }

    /// Gives a stall's one event, if that is still to do.
    fn emit(&mut self, suspect: &mut Suspect, ongoing: bool) {
        if !std::mem::take(&mut suspect.unreported) {
            return;
        }
        let event = suspect.event(ongoing);
        let pin = || Happening::Pin {
            thread: suspect.thread.clone(),
            cause: event.cause.to_string(),
        };
        self.core
            .scheduler
            .recorder
            .note(&suspect.carrier, Some(suspect.since), pin);
        self.reporter.report(event);
    }
}
