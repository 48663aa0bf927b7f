//! Help for testing code that runs on virtual threads.

mod pinning;

pub use pinning::assert_no_pinning;
