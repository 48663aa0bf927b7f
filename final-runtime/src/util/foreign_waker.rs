//! Another executor's waker, which is arbitrary code.

use std::task::Waker;

use crate::util::panics::contain;

/// A waker that is safe to wake or drop on a carrier's own stack, where a panic would
/// abort the process. Neither may be done under one of the runtime's locks.
pub(crate) struct ForeignWaker(Option<Waker>);

impl ForeignWaker {
    pub(crate) fn new(waker: &Waker) -> Self {
        Self(Some(waker.clone()))
    }

    pub(crate) fn wake(&self) {
        contain(|| self.0.iter().for_each(Waker::wake_by_ref));
    }
}

impl Drop for ForeignWaker {
    fn drop(&mut self) {
        let waker = self.0.take();
        contain(|| drop(waker));
    }
}
