//! What the watchdog does about a pinned carrier.

mod assertions;
mod backtraces;
#[cfg(target_os = "linux")]
mod causes;
mod events;
mod handlers;
mod warnings;

use std::sync::mpsc;

use final_runtime as vt;
use vt::diagnostics::{Cause, PinnedEvent};

/// A cold or busy machine adds waits for memory of its own, so those are left out.
fn watched(settings: vt::RuntimeBuilder) -> (vt::Runtime, mpsc::Receiver<PinnedEvent>) {
    let (events, received) = mpsc::channel();
    let settings = settings.on_pinned(move |event| {
        if event.cause != Cause::Memory {
            let _ = events.send(event.clone());
        }
    });
    (settings.build().unwrap(), received)
}
