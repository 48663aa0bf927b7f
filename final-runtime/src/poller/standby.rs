//! The standby poller, for waiters that no carrier polls for.
//!
//! An OS thread or a pinned thread can wait for one descriptor in `poll(2)`, but not
//! for a descriptor and a channel at once; and a future under another executor cannot
//! wait at all. One OS thread polls for all of those, from when it is first needed.

use std::io;
use std::sync::Arc;

use super::{Poller, Registry};
use crate::on_first_use::OnFirstUse;

pub(super) fn registry() -> io::Result<&'static Arc<Registry>> {
    static REGISTRY: OnFirstUse<Arc<Registry>> = OnFirstUse::new();
    REGISTRY.get_or_start(start)
}

fn start() -> io::Result<Arc<Registry>> {
    let mut poller = Poller::new()?;
    let registry = Arc::clone(poller.registry());
    let builder = std::thread::Builder::new().name("vt-standby-poller".into());
    builder.spawn(move || {
        loop {
            poller.poll(None);
        }
    })?;
    Ok(registry)
}
