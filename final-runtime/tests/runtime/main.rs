//! What the library promises, through its public API.
//!
//! No test asserts that something is quick. Where the right outcome is "it gets done",
//! the test waits for that, and the harness's deadline turns a hang into a failure.

mod blocking;
mod cancellation;
mod cancellation_points;
mod channels;
mod context;
mod coordination;
mod descriptors;
mod dump;
mod every_kind;
mod examples;
mod exhaustion;
mod file_sequences;
mod files;
mod frees_carrier;
mod futures;
mod guide;
mod harness;
mod kinds;
mod lifecycle;
mod load;
mod locks;
#[cfg(target_os = "linux")]
mod memory;
mod metrics;
mod overflow;
mod parity;
mod parking;
mod scheduling;
mod scopes;
mod select;
mod settings;
mod shutdown;
#[cfg(feature = "tracing")]
mod spans;
mod stuck;
mod sync_parks;
mod task_scopes;
mod tcp;
mod threads;
mod unwinding;
mod virtual_time;
mod watchdog;
