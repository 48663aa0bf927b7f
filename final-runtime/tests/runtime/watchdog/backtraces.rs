//! Interrupting a pinned thread to capture its backtrace.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use final_runtime as vt;
use vt::diagnostics::TracePinned;

use super::watched;
use crate::harness::*;

#[test]
fn a_backtrace_begins_in_the_function_that_was_interrupted() {
    ordinary_only!();
    #[inline(never)]
    fn spin_for_ever() {
        loop {
            // SAFETY: it is empty. It keeps the loop, where `black_box` might be a call.
            unsafe { std::arch::asm!("") };
        }
    }
    in_process(&[], || {
        let (runtime, events) = watched(carriers(1).trace_pinned(TracePinned::Full));
        runtime.spawn(spin_for_ever);
        let event = events.recv().unwrap();
        let innermost = &event.backtrace.as_ref().unwrap().frames()[0];
        assert!(innermost.function.contains("spin_for_ever"), "{event}");
    })
    .succeeded();
}

#[test]
fn only_full_tracing_sends_a_signal_and_the_programs_handler_still_runs() {
    ordinary_only!();
    in_process(&[], || {
        let count = count_signals();
        let is_signalled = || count.load(SeqCst) > 0;
        let signals = [TracePinned::Stalls, TracePinned::Short, TracePinned::Full].map(|level| {
            let runtime = carriers(1).trace_pinned(level).build().unwrap();
            runtime.run(|| {
                let is_due = || level == TracePinned::Full && !is_signalled();
                while vt::metrics().pinned_events == 0 || is_due() {
                    hold_carrier_for(MOMENT);
                }
                hold_carrier_for(40 * MOMENT);
            });
            drop(runtime);
            is_signalled()
        });
        assert_eq!(signals, [false, false, true]);
    })
    .succeeded();
}

/// Counts the signals that interrupt a thread for its backtrace. For [`in_process`].
fn count_signals() -> &'static AtomicUsize {
    static SIGNALS: AtomicUsize = AtomicUsize::new(0);
    let count = || _ = SIGNALS.fetch_add(1, SeqCst);
    // SAFETY: the handler only changes an atomic.
    unsafe { signal_hook::low_level::register(libc::SIGURG, count) }.unwrap();
    &SIGNALS
}

fn watched_closely(count: usize) -> (vt::Runtime, mpsc::Receiver<vt::diagnostics::PinnedEvent>) {
    let settings = carriers(count).trace_pinned(TracePinned::Full);
    watched(settings.pinned_threshold(Duration::from_millis(1)))
}

#[test]
fn a_thread_that_is_interrupted_while_it_allocates_always_gives_a_backtrace() {
    ordinary_only!();
    #[inline(never)]
    fn allocate_until_interrupted(signals: &AtomicUsize, before: usize) {
        while signals.load(SeqCst) == before {
            std::hint::black_box(Vec::from_iter(0..100));
        }
    }
    in_process(&[], || {
        let signals = count_signals();
        for _ in 0..20 {
            // A new runtime has no signal on its way to an earlier thread.
            let (runtime, events) = watched_closely(1);
            let before = signals.load(SeqCst);
            runtime.run(move || allocate_until_interrupted(signals, before));
            let event = events.recv().unwrap();
            assert!(event.backtrace.is_some(), "{event}");
        }
    })
    .succeeded();
}

/// A thread that is unwinding or switching gives no backtrace, so this test asks for none.
#[test]
fn capturing_backtraces_does_not_disturb_threads_that_allocate_unwind_and_switch() {
    ordinary_only!();
    in_process(&[], || {
        let signals = count_signals();
        let (runtime, _events) = watched_closely(2);
        let churn = move |seed: u64| {
            let mut random = fastrand::Rng::with_seed(seed);
            while signals.load(SeqCst) < 100 {
                let until = Instant::now() + Duration::from_micros(random.u64(..4000));
                while Instant::now() < until {
                    let numbers = Vec::from_iter(0..random.u64(1..200));
                    assert!(std::panic::catch_unwind(|| unwind("churn")).is_err());
                    assert_eq!(numbers.last(), Some(&(numbers.len() as u64 - 1)));
                }
                vt::yield_now();
            }
        };
        join_all((0..4).map(|seed| runtime.spawn(move || churn(seed))));
    })
    .succeeded();
}
