//! Lets any number of threads create and close spans.
//!
//! The registry of `tracing-subscriber` gives each thread that creates or closes a span one of
//! 4,096 shards, for that thread's life, and panics when there is none left. So beyond a number
//! of threads, each new one gets [`OnCarrier`] as its default subscriber. That makes those two
//! calls on the carrier's thread-locals, and all others on the thread's own.
//!
//! The first threads go without it, because `tracing` gives a wrapper no way to pass a downcast
//! on. `tracing-opentelemetry` and `tracing-error` find their layers by one.
//!
//! The wrapper has two limits, each with an ignored test in `tests/runtime/spans/many_threads.rs`:
//!
//! - A span keeps the subscriber that made it. If it was made on a thread without the wrapper, the
//!   thread that drops its last handle still takes a shard, and keeps that until it ends.
//! - A filter for one layer judges a new span on the carrier, where no span is current.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tracing::dispatcher::{self, DefaultGuard};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::{Interest, NoSubscriber};
use tracing::{Dispatch, Event, Metadata, Subscriber};
use tracing_core::span::Current;

use super::fields::OwnedFields;
use crate::rt::tls::on_carrier;

/// This leaves shards for the carriers, the compensator pool and the program's OS threads.
const MAX_DIRECT_THREADS: usize = 3000;

/// How many live virtual threads call the subscriber directly. It orders nothing.
static DIRECT_THREADS: AtomicUsize = AtomicUsize::new(0);

struct CountedAsDirect;

impl Drop for CountedAsDirect {
    fn drop(&mut self) {
        DIRECT_THREADS.fetch_sub(1, Relaxed);
    }
}

thread_local! {
    /// It is made before the registry's thread-local, and so is dropped after it.
    static COUNTED: CountedAsDirect = const { CountedAsDirect };
}

/// Whether the caller has a subscriber.
#[inline]
pub(super) fn is_set() -> bool {
    dispatcher::get_default(|subscriber| !subscriber.is::<NoSubscriber>())
}

/// A new thread calls this first, and keeps the result until its closure has returned.
#[inline]
pub(crate) fn prepare_thread() -> Option<DefaultGuard> {
    static WRAPPED: OnceLock<Dispatch> = OnceLock::new();
    if !is_set() {
        return None;
    }
    let one_more = |count| (count < MAX_DIRECT_THREADS).then_some(count + 1);
    if DIRECT_THREADS
        .fetch_update(Relaxed, Relaxed, one_more)
        .is_ok()
    {
        COUNTED.with(|_| ());
        return None;
    }
    // A new thread has no default of its own, so this is the global one, which never changes.
    let wrap = || Dispatch::new(OnCarrier(dispatcher::get_default(Dispatch::clone)));
    Some(dispatcher::set_default(WRAPPED.get_or_init(wrap)))
}

/// Calls `f`, which may close a span that knows the subscriber itself, and not its wrapper.
pub(super) fn run_where_spans_may_close(f: impl FnOnce() + Send) {
    if dispatcher::get_default(Dispatch::is::<OnCarrier>) {
        on_carrier(f)
    } else {
        f()
    }
}

struct OnCarrier(Dispatch);

impl Subscriber for OnCarrier {
    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        // The carrier does not know the thread's current span, so it is named as the parent.
        let current = attributes.is_contextual().then(|| self.0.current_span());
        let parent = attributes
            .parent()
            .or(current.as_ref().and_then(Current::id))
            .cloned();
        let (metadata, fields) = (attributes.metadata(), OwnedFields::copy_of(attributes));
        on_carrier(|| {
            // A filter for one layer notes its verdict in a thread-local, for `new_span` to read.
            // The thread may have moved to another carrier since it last asked.
            self.0.enabled(metadata);
            fields.with_values(metadata, |values| match parent {
                Some(parent) => self
                    .0
                    .new_span(&Attributes::child_of(parent, metadata, values)),
                None => self.0.new_span(&Attributes::new_root(metadata, values)),
            })
        })
    }

    fn try_close(&self, id: Id) -> bool {
        on_carrier(|| self.0.try_close(id))
    }

    /// A verdict on a span is not to be left in the thread's own thread-locals, where `new_span`
    /// would not clear it. But a filter may enable one because of the spans that were entered.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        (metadata.is_span() && on_carrier(|| self.0.enabled(metadata))) || self.0.enabled(metadata)
    }

    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        self.0.register_callsite(metadata)
    }

    /// `tracing` takes the highest hint of all subscribers, and the wrapped one is among them.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::OFF)
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        self.0.record(span, values);
    }

    fn record_follows_from(&self, span: &Id, follows: &Id) {
        self.0.record_follows_from(span, follows);
    }

    fn event(&self, event: &Event<'_>) {
        self.0.event(event);
    }

    fn enter(&self, span: &Id) {
        self.0.enter(span);
    }

    fn exit(&self, span: &Id) {
        self.0.exit(span);
    }

    fn clone_span(&self, span: &Id) -> Id {
        self.0.clone_span(span)
    }

    fn current_span(&self) -> Current {
        self.0.current_span()
    }
}
