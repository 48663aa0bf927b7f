//! What the library promises, through its public API.
//!
//! No test asserts that something is quick. Where the right outcome is "it gets done",
//! the test waits for that, and the harness's deadline turns a hang into a failure.

mod blocking;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod c_library;
mod callbacks;
mod cancellation;
mod cancellation_points;
mod cancellation_races;
mod channel_sequences;
mod channels;
mod compact;
mod context;
#[cfg(target_os = "linux")]
mod costs;
mod descriptors;
mod dump;
#[cfg(target_os = "linux")]
mod dump_races;
mod every_kind;
mod examples;
#[cfg(target_os = "linux")]
mod exhaustion;
mod fairness;
#[cfg(target_os = "linux")]
mod file_caches;
#[cfg(target_os = "linux")]
mod file_locks;
mod file_sequences;
#[cfg(target_os = "linux")]
mod forks;
mod frees_carrier;
mod futures;
mod guide;
mod harness;
mod herds;
#[cfg(target_os = "linux")]
mod idleness;
mod interrupted;
mod kind;
mod lifecycle;
mod load;
mod locks;
#[cfg(target_os = "linux")]
mod memory;
mod metrics;
mod overflow;
#[cfg(intercept)]
mod own_definition;
mod parity;
mod parking;
mod recordings;
mod replacement;
mod scheduling;
mod scopes;
mod select;
mod semaphores;
mod settings;
mod shutdown;
#[cfg(feature = "tracing")]
mod spans;
#[cfg(target_os = "linux")]
mod stalls;
mod std_threads;
mod sync_parks;
mod task_scopes;
mod tcp;
#[cfg(target_os = "linux")]
mod terminals;
mod thread_locals;
mod threads;
mod unwinding;
mod virtual_time;
mod watchdog;
mod whole_writes;
