//! Lowers one of the process's limits for a while, and says which errors that excuses.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use rlimit::Resource;

/// While a limit is lowered, what an error must say to be put down to that.
pub(super) static CAUSE: OnceLock<&str> = OnceLock::new();
static IS_SHORT: AtomicBool = AtomicBool::new(false);

/// The limit that is lowered, and what it was.
static LOWERED: Mutex<Option<(Resource, (u64, u64))>> = Mutex::new(None);

/// Whether the OS may refuse things now.
pub(crate) fn is_short() -> bool {
    IS_SHORT.load(Relaxed)
}

/// Whether `message` is that of a refusal which is due, and names its cause.
pub(crate) fn excuses(message: &str) -> bool {
    is_short() && CAUSE.get().is_some_and(|cause| message.contains(cause))
}

pub(crate) fn lift_limits() {
    if let Some((resource, (soft, hard))) = LOWERED.lock().unwrap().take() {
        resource.set(soft, hard).unwrap();
    }
}

pub(super) fn with_limit(resource: Resource, limit: usize, act: impl FnOnce()) {
    let (soft, hard) = resource.get().unwrap();
    *LOWERED.lock().unwrap() = Some((resource, (soft, hard)));
    IS_SHORT.store(true, Relaxed);
    resource.set(soft.min(limit as u64), hard).unwrap();
    act();
    lift_limits();
    IS_SHORT.store(false, Relaxed);
}
