//! The inbox protocol: a carrier never sleeps on mail.
//!
//! Other OS threads hand a carrier its woken residents here. Ringing the doorbell
//! is a system call, so a sender does it only if the carrier has said that it is
//! going to sleep, and only the first sender does.
//!
//! **Orderings.** The mail and `asleep` change together under one lock: either the
//! carrier sees the mail before it sleeps, or the sender sees `asleep`. `has_mail`
//! only saves a running carrier from taking that lock; if it is stale, the mail
//! waits for the next look.
//!
//! Loom models: `inbox`.

use std::collections::VecDeque;

use crate::shim::Ordering::Relaxed;
use crate::shim::{AtomicBool, Lock};

pub(crate) struct Inbox<T> {
    has_mail: AtomicBool,
    slot: Lock<Slot<T>>,
}

struct Slot<T> {
    mail: Vec<T>,
    asleep: bool,
}

/// What a sender must do next.
#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Doorbell {
    Ring,
    Leave,
}

impl<T> Inbox<T> {
    pub(crate) fn new() -> Self {
        Self {
            has_mail: AtomicBool::new(false),
            slot: Lock::new(Slot {
                mail: Vec::new(),
                asleep: false,
            }),
        }
    }

    /// With `None`, only makes the carrier look around before it next sleeps.
    pub(crate) fn send(&self, item: Option<T>) -> Doorbell {
        let mut slot = self.slot.lock();
        slot.mail.extend(item);
        self.has_mail.store(true, Relaxed);
        match std::mem::take(&mut slot.asleep) {
            true => Doorbell::Ring,
            false => Doorbell::Leave,
        }
    }

    #[inline]
    pub(crate) fn has_mail(&self) -> bool {
        self.has_mail.load(Relaxed)
    }

    #[inline]
    pub(crate) fn collect(&self, into: &mut VecDeque<T>) {
        if self.has_mail() {
            let mut slot = self.slot.lock();
            self.has_mail.store(false, Relaxed);
            into.extend(slot.mail.drain(..));
        }
    }

    /// Calls `sleep`, which waits for the doorbell, unless there is mail.
    pub(crate) fn sleep_unless_mail(&self, sleep: impl FnOnce()) {
        {
            let mut slot = self.slot.lock();
            if self.has_mail() {
                return;
            }
            slot.asleep = true;
        }
        sleep();
        self.slot.lock().asleep = false;
    }

    /// Frees the room that a burst of mail has left.
    pub(crate) fn shrink(&self) {
        self.slot.lock().mail.shrink_to(64);
    }
}
