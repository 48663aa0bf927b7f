//! [`OnFirstUse`].

use std::io;
use std::sync::OnceLock;

use crate::util::shim::Lock;

/// Something that the process has one of, such as a helper thread, and that can fail to
/// start. A failure is not remembered, since its cause may pass.
///
/// Waiting for another thread's start uses no OS thread's permit. The caller may be in a wait
/// queue already, and that permit is how it is woken.
pub(crate) struct OnFirstUse<T> {
    started: OnceLock<T>,
    starting: Lock<()>,
}

impl<T> OnFirstUse<T> {
    pub(crate) const fn new() -> Self {
        Self {
            started: OnceLock::new(),
            starting: Lock::new(()),
        }
    }

    pub(crate) fn get_or_start(&self, start: impl FnOnce() -> io::Result<T>) -> io::Result<&T> {
        if let Some(started) = self.started.get() {
            return Ok(started);
        }
        let _alone = self.starting.lock();
        match self.started.get() {
            Some(started) => Ok(started),
            None => start().map(|started| self.started.get_or_init(|| started)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_forgotten_and_a_success_is_kept() {
        let cell = OnFirstUse::new();
        let refused = cell.get_or_start(|| Err(io::ErrorKind::WouldBlock.into()));
        assert_eq!(refused.unwrap_err().kind(), io::ErrorKind::WouldBlock);
        assert_eq!(*cell.get_or_start(|| Ok(1)).unwrap(), 1);
        assert_eq!(*cell.get_or_start(|| Ok(2)).unwrap(), 1);
    }
}
