//! Collects what carriers do while a recording is on. Off, it costs a load for each
//! mount.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::Carrier;
use super::local::Suspend;
use crate::rt::task::TaskRef;
use crate::util::shim::Lock;

/// Later events are only counted.
const MAX_EVENTS: usize = 1_000_000;

pub(crate) enum EventKind {
    Mount {
        thread: TaskRef,
        /// `None` if the thread ended.
        ended_by: Option<Suspend>,
    },
    Steal {
        victim: usize,
    },
    Pin {
        thread: TaskRef,
        cause: String,
    },
}

pub(crate) struct Event {
    pub(crate) carrier: usize,
    pub(crate) from: Instant,
    pub(crate) to: Instant,
    pub(crate) what: EventKind,
}

pub(crate) struct Recorded {
    pub(crate) began: Instant,
    pub(crate) events: Vec<Event>,
    pub(crate) dropped: u64,
}

#[derive(Default)]
pub(crate) struct Recorder {
    /// Whether `recorded` is `Some`, for reading without the lock.
    is_on: AtomicBool,
    recorded: Lock<Option<Recorded>>,
}

impl Recorder {
    /// Returns `false` if a recording is on already.
    pub(crate) fn start(&self) -> bool {
        let mut recorded = self.recorded.lock();
        recorded.get_or_insert_with(|| Recorded {
            began: Instant::now(),
            events: Vec::new(),
            dropped: 0,
        });
        !self.is_on.swap(true, Relaxed)
    }

    pub(crate) fn stop(&self) -> Option<Recorded> {
        let mut recorded = self.recorded.lock();
        self.is_on.store(false, Relaxed);
        recorded.take()
    }

    #[inline]
    pub(super) fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    /// Notes something that ends now, and began at `from` if it took any time.
    pub(crate) fn note(
        &self,
        on: &Carrier,
        from: Option<Instant>,
        what: impl FnOnce() -> EventKind,
    ) {
        if !self.is_on() {
            return;
        }
        let to = Instant::now();
        match &mut *self.recorded.lock() {
            Some(recorded) if recorded.events.len() == MAX_EVENTS => recorded.dropped += 1,
            Some(recorded) => recorded.events.push(Event {
                carrier: on.index,
                from: from.unwrap_or(to),
                to,
                what: what(),
            }),
            None => {}
        }
    }
}
