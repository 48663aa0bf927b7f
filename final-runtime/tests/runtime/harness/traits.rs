//! Calls that compile only for a type with these auto traits.

use std::panic::{RefUnwindSafe, UnwindSafe};

pub(crate) fn has_every_auto_trait<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}

pub(crate) fn has_all_but_sync<T: Send + Unpin + UnwindSafe + RefUnwindSafe>() {}

pub(crate) fn is_sync<T: Sync>() {}
