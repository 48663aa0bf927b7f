//! Keeps `tracing`'s spans with their virtual thread.
//!
//! A subscriber keeps the entered spans in a thread-local, which a carrier's threads
//! share. So the carrier exits a thread's spans when it unmounts, and enters them again
//! when it mounts. Without the `tracing` feature these types are empty.

#[cfg_attr(feature = "tracing", path = "on.rs")]
#[cfg_attr(not(feature = "tracing"), path = "off.rs")]
mod chosen;

pub(crate) use chosen::{Inherited, Shelved};
