//! Help for testing code that runs on virtual threads.

mod duplex;
mod outside;
mod pinning;
mod run;
mod sockets;

pub use duplex::{DuplexStream, duplex};
pub use pinning::assert_no_pinning;
pub use run::{run, sweep};
