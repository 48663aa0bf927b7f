//! One mount under observation: how long it has really held its carrier, and why.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Cause, PinnedEvent};
use crate::rt::continuation::Backtrace;
use crate::rt::scheduler::{Carrier, Mount, Scheduler};
use crate::rt::task::{TaskRef, Thread};
use crate::sys::os_thread::Doing;

/// The first look at a blocked carrier counts for no more than this.
const FIRST_INTERVAL: Duration = Duration::from_millis(5);

pub(super) struct Stall {
    pub(super) carrier: Arc<Carrier>,
    pub(super) mount: Mount,
    pub(super) thread: TaskRef,
    /// When the mount was first seen.
    pub(super) since: Instant,
    pub(super) last_seen: Instant,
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
    waiting: usize,
    others_waiting_since: Option<Instant>,
    has_warned: bool,
}

impl Stall {
    pub(super) fn new(
        scheduler: &Scheduler,
        carrier: &Arc<Carrier>,
        mount: Mount,
        now: Instant,
    ) -> Option<Self> {
        Some(Self {
            thread: scheduler.mounted(carrier, mount)?,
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
            waiting: 0,
            others_waiting_since: None,
            has_warned: false,
        })
    }

    pub(super) fn goes_on(&self) -> bool {
        self.carrier.status.mount() == Some(self.mount)
    }

    /// Asks the OS what the carrier is doing, and accounts for the time since the last look.
    pub(super) fn examine(&mut self, now: Instant) {
        let Some(os_thread) = self.carrier.os_thread.get() else {
            return;
        };
        let (doing, processor_time) = (os_thread.doing(), os_thread.processor_time());
        // Otherwise the answers may be about a carrier that has gone to sleep.
        if !self.goes_on() {
            return;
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
            let interval = if self.was_blocked {
                interval
            } else {
                interval.min(FIRST_INTERVAL)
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
    }

    pub(super) fn held(&self) -> Duration {
        self.computing + self.blocked
    }

    pub(super) fn note_waiting(&mut self, waiting: usize, now: Instant) {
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
            thread: Thread::from_task(self.thread.clone()),
            spawned_at: self.thread.metadata.spawned_at,
            carrier: self.carrier.index,
            duration: self.held().max(self.last_seen - self.since),
            ongoing,
            waiting: self.waiting,
            cause: self.main_cause(ongoing),
            backtrace: self.backtrace.clone(),
        }
    }
}
