//! One mount under observation: how long it has really held its carrier, and why.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Cause, PinnedEvent};
use crate::diagnostics::Backtrace;
use crate::scheduler::{Carrier, Mount};
use crate::sys::os_thread::Doing;
use crate::thread::{RecordRef, Thread};

/// A spare adds no processor, so computing earns one only after this many thresholds.
const COMPUTING_GRACE: u32 = 5;

pub(super) struct Suspect {
    pub(super) carrier: Arc<Carrier>,
    pub(super) mount: Mount,
    pub(super) thread: RecordRef,
    /// When the mount was first seen.
    pub(super) since: Instant,
    last_seen: Instant,
    processor_time: Option<Duration>,
    /// Time in which the OS was running something else counts as neither of these.
    computing: Duration,
    blocked: Duration,
    /// The part of `blocked` that went on waiting for memory.
    paging: Duration,
    /// The latest of the other causes.
    blocked_by: Cause,
    was_blocked: bool,
    pub(super) backtrace: Option<Backtrace>,
    pub(super) unreported: bool,
    stranded: usize,
    waiting: usize,
    others_waiting_since: Option<Instant>,
    has_warned: bool,
    lines_due: Instant,
    /// The latest count of ready residents, and when to count again.
    ready: (usize, Instant),
}

impl Suspect {
    pub(super) fn new(carrier: &Arc<Carrier>, now: Instant) -> Option<Self> {
        let mount = carrier.mount()?;
        Some(Self {
            thread: carrier.mounted(mount)?,
            processor_time: carrier.os_thread.get()?.processor_time(),
            carrier: Arc::clone(carrier),
            mount,
            since: now,
            last_seen: now,
            computing: Duration::ZERO,
            blocked: Duration::ZERO,
            paging: Duration::ZERO,
            blocked_by: Cause::SystemCall { name: None },
            was_blocked: false,
            backtrace: None,
            unreported: false,
            stranded: 0,
            waiting: 0,
            others_waiting_since: None,
            has_warned: false,
            lines_due: now,
            ready: (0, now),
        })
    }

    /// Accounts for the time since the last look. Returns `false` if the mount has ended.
    pub(super) fn examine(&mut self, now: Instant) -> bool {
        let goes_on = || self.carrier.mount() == Some(self.mount);
        let Some(os_thread) = self.carrier.os_thread.get().filter(|_| goes_on()) else {
            return false;
        };
        let (doing, processor_time) = (os_thread.doing(), os_thread.processor_time());
        // Otherwise the answers may be about a carrier that has gone to sleep.
        if !goes_on() {
            return false;
        }

        let readings = processor_time.zip(self.processor_time);
        let computed = readings.map_or(Duration::ZERO, |(now, then)| now.saturating_sub(then));
        let blocked_by = match doing {
            Some(Doing::Running) => None,
            None if !computed.is_zero() => None,
            Some(Doing::WaitingForMemory) => Some(Cause::Memory),
            _ if self.thread.state.is_waiting_pinned() => Some(Cause::ParkedWhilePinned {
                waiting_for: self.thread.latest_wait().0.kind.name(),
            }),
            Some(Doing::WaitingForLock) => Some(Cause::OsLock),
            Some(Doing::Blocked(name)) => Some(Cause::SystemCall { name }),
            None => Some(Cause::SystemCall { name: None }),
        };
        self.computing += computed;
        if let Some(cause) = blocked_by {
            let interval = (now - self.last_seen).saturating_sub(computed);
            // If the watchdog was itself kept waiting, one look says little about the gap.
            let interval = match self.was_blocked {
                true => interval,
                false => interval.min(super::LONGEST_TICK / 2),
            };
            self.blocked += interval;
            match cause {
                Cause::Memory => self.paging += interval,
                _ => self.blocked_by = cause,
            }
        }
        self.was_blocked = blocked_by.is_some();
        self.processor_time = processor_time;
        self.last_seen = now;
        true
    }

    pub(super) fn held(&self) -> Duration {
        self.computing + self.blocked
    }

    pub(super) fn calls_for_a_spare(&self, threshold: Duration) -> bool {
        self.blocked + self.computing / COMPUTING_GRACE >= threshold
    }

    /// Counting visits every resident, so it is kept to a tenth of the watchdog's time.
    pub(super) fn ready_residents(&mut self, now: Instant) -> usize {
        if now >= self.ready.1 {
            let began = Instant::now();
            self.ready = (self.carrier.ready(), began + began.elapsed() * 10);
        }
        self.ready.0
    }

    /// True at intervals that double, since the job that it asks for visits every thread.
    pub(super) fn lines_are_due(&mut self, now: Instant) -> bool {
        let due = now >= self.lines_due;
        if due {
            self.lines_due = now + (now - self.since);
        }
        due
    }

    pub(super) fn note_waiting(&mut self, waiting: usize, now: Instant) {
        self.stranded = self.carrier.residents().saturating_sub(1);
        self.waiting = waiting;
        self.others_waiting_since = (waiting > 0).then(|| self.others_waiting_since.unwrap_or(now));
    }

    /// True once in a stall at most.
    pub(super) fn has_just_kept_others_waiting(&mut self, long: Duration, now: Instant) -> bool {
        self.others_waiting_since
            .is_some_and(|since| now - since >= long)
            && !std::mem::replace(&mut self.has_warned, true)
    }

    fn main_cause(&self, ongoing: bool) -> Cause {
        // A deadlock after a long computation is a deadlock.
        if self.computing > self.blocked && !(ongoing && self.was_blocked) {
            Cause::Computing
        } else if self.paging * 2 > self.blocked {
            Cause::Memory
        } else {
            self.blocked_by
        }
    }

    pub(super) fn event(&self, ongoing: bool) -> PinnedEvent {
        PinnedEvent {
            thread: Thread::from_record(self.thread.clone()),
            spawned_at: self.thread.birth.spawned_at,
            carrier: self.carrier.index,
            duration: self.held().max(self.last_seen - self.since),
            ongoing,
            stranded: self.stranded,
            waiting: self.waiting,
            cause: self.main_cause(ongoing),
            backtrace: self.backtrace.clone(),
        }
    }
}
