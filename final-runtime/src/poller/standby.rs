//! The standby poller, for waiters that no carrier polls for.
//!
//! An OS thread or a pinned thread can wait for one descriptor in `poll(2)`, but not
//! for a descriptor and a channel at once; and a future under another executor cannot
//! wait at all. One OS thread polls for all of those, from when it is first needed.

use std::io;
use std::sync::Arc;

use super::{Poller, Registry};
use crate::shim::SlowLock;

/// A failure to start is not remembered, since its cause may pass.
#[inline(never)]
pub(super) fn registry() -> io::Result<Arc<Registry>> {
    static REGISTRY: SlowLock<Option<Arc<Registry>>> = SlowLock::new(None);

    let mut started = REGISTRY.lock();
    if let Some(registry) = &*started {
        return Ok(Arc::clone(registry));
    }
    let mut poller = Poller::new()?;
    let registry = Arc::clone(poller.registry());
    let builder = std::thread::Builder::new().name("vt-standby-poller".into());
    builder.spawn(move || {
        loop {
            poller.poll(None);
        }
    })?;
    Ok(Arc::clone(started.insert(registry)))
}
