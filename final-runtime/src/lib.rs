//! Virtual threads for Rust.
