//! Stands in for the parts of the library's `rt` that the protocols import.

pub(crate) mod park;
mod runnable;
pub(crate) mod task;

pub(crate) mod poller {
    pub(crate) use crate::tokens::{Event, EventSink};
}
