//! Starting threads, and waiting for their results.

mod builder;
mod children;
mod completion;
mod join;
mod kinds;
mod latch;
mod packet;
mod scope;

pub(crate) use builder::expect_spawned;
pub use builder::{Builder, spawn};
pub(crate) use children::{Children, Label};
pub use join::{JoinFuture, JoinHandle};
pub(crate) use packet::Packet;
pub use scope::{Scope, ScopedJoinHandle, scope};
