//! Gets events from the watchdog to standard error and to the program's handler.
//!
//! Either can block for ever: the stream may be a full pipe, and the handler may want a
//! logger's lock that the stuck thread holds. So each has an OS thread of its own.

use std::collections::HashMap;
use std::fmt;
use std::panic::Location;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::{Cause, PinnedEvent, Settings, TracePinned};
use crate::rt::scheduler::Scheduler;
use crate::sys::print_error;
use crate::util::panics::contain;

/// The same message is not printed again for this long.
const QUIET_PERIOD: Duration = Duration::from_secs(10);

/// Events beyond this many undelivered ones are dropped.
const BACKLOG: usize = 1024;

/// How long a runtime that is stopping waits for the last deliveries.
const LAST_DELIVERY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct PinnedHandler(pub(crate) Arc<dyn Fn(&PinnedEvent) + Send + Sync>);

impl fmt::Debug for PinnedHandler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// What makes two messages the same. All of the default ones are.
type Topic = Option<(&'static Location<'static>, Cause, Option<usize>)>;

pub(super) struct Reporter<'a> {
    scheduler: &'a Scheduler,
    level: TracePinned,
    printer: HandlerThread,
    handler: Option<HandlerThread>,
    printed: HashMap<Topic, Instant>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(scheduler: &'a Scheduler, settings: &Settings) -> Self {
        let hint = match settings.trace_pinned {
            TracePinned::Full => "",
            _ => "\n  note: VT_TRACE_PINNED=full shows the line, and =off silences this",
        };
        let print =
            move |event: &PinnedEvent| print_error(format_args!("warning: {event}{hint}\n"));
        Self {
            scheduler,
            level: settings.trace_pinned,
            printer: HandlerThread::new(PinnedHandler(Arc::new(print))),
            handler: settings.on_pinned.clone().map(HandlerThread::new),
            printed: HashMap::new(),
        }
    }

    /// Each stall is reported once.
    pub(super) fn report(&mut self, event: PinnedEvent) {
        if matches!(self.level, TracePinned::Short | TracePinned::Full) {
            let depth = event.backtrace.as_ref().map(|it| it.addresses().len());
            self.print(Some((event.spawned_at, event.cause, depth)), &event);
        }
        if let Some(handler) = &mut self.handler {
            handler.send(self.scheduler, event);
        }
    }

    /// A stall has kept others waiting for long.
    pub(super) fn warn(&mut self, event: PinnedEvent) {
        if self.level == TracePinned::Stalls {
            self.print(None, &event);
        }
    }

    fn print(&mut self, topic: Topic, event: &PinnedEvent) {
        self.printed.retain(|_, when| when.elapsed() < QUIET_PERIOD);
        self.printed.entry(topic).or_insert_with(|| {
            self.printer.send(self.scheduler, event.clone());
            Instant::now()
        });
    }

    pub(super) fn finish(self) {
        self.printer.finish();
        if let Some(handler) = self.handler {
            handler.finish();
        }
    }
}

/// Calls a handler on an OS thread, which starts with the first event.
struct HandlerThread {
    handler: PinnedHandler,
    /// The way to the thread, and a channel that disconnects when it ends.
    running: Option<(mpsc::SyncSender<PinnedEvent>, mpsc::Receiver<()>)>,
}

impl HandlerThread {
    fn new(handler: PinnedHandler) -> Self {
        let running = None;
        Self { handler, running }
    }

    fn send(&mut self, scheduler: &Scheduler, event: PinnedEvent) {
        if self.running.is_none() {
            let ((events, received), (alive, ended)) =
                (mpsc::sync_channel(BACKLOG), mpsc::channel());
            let handler = self.handler.clone();
            let started = scheduler.start_os_thread("vt-reporter", move |_| {
                for event in received {
                    contain(|| handler.0(&event));
                }
                drop(alive);
            });
            self.running = started.ok().map(|_| (events, ended));
        }
        if let Some((events, _)) = &self.running {
            let _ = events.try_send(event);
        }
    }

    fn finish(self) {
        if let Some((events, ended)) = self.running {
            drop(events);
            let _ = ended.recv_timeout(LAST_DELIVERY);
        }
    }
}
