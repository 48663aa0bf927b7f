//! Calls that are meant to panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Whether `call` panics. The test goes on, to look at what the panic left behind.
pub fn panics<T>(call: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(call)).is_err()
}
