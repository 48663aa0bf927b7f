//! A closure together with the place for its result.

use std::cell::UnsafeCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread::Result;

use super::children::Children;
use super::completion::Completion;
use crate::panics::contain;
use crate::spans::Inherited;
use crate::thread::Task;

pub(crate) struct Packet<F, T> {
    closure: UnsafeCell<Option<(F, Inherited)>>,
    pub(crate) completion: Completion<Result<T>>,
    /// The scope to tell, for a scoped thread.
    scope: Option<Arc<Children>>,
}

// SAFETY: only the one caller of `run` or `abandon` touches `closure`, so sharing
// the packet does no more than send an `F` to that caller.
unsafe impl<F: Send, T: Send> Sync for Packet<F, T> {}

impl<F, T> Packet<F, T> {
    #[inline]
    pub(crate) fn new(closure: F) -> Self {
        Self::in_scope(closure, None)
    }

    #[inline]
    pub(super) fn in_scope(closure: F, scope: Option<Arc<Children>>) -> Self {
        Self {
            closure: UnsafeCell::new(Some((closure, Inherited::capture()))),
            completion: Completion::new(),
            scope,
        }
    }

    /// Stores what `consume` makes of the closure, or its panic.
    ///
    /// # Safety
    /// This is called once.
    #[inline]
    unsafe fn settle(&self, consume: impl FnOnce(F) -> Result<T>) {
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: nothing else touches the cell.
            let (closure, span) = unsafe { (*self.closure.get()).take() }.expect("called once");
            span.run(|| consume(closure))
        }))
        .flatten();
        if let (Err(_), Some(scope)) = (&result, &self.scope) {
            scope.note_panic();
        }
        // SAFETY: the one caller of this function is the producer.
        if let Some(unwanted) = unsafe { self.completion.store(result) } {
            contain(|| drop(unwanted));
        }
    }
}

impl<F: FnOnce() -> T + Send, T: Send> Task for Packet<F, T> {
    unsafe fn run(&self) {
        // SAFETY: the caller calls one of `run` and `abandon`, once.
        unsafe { self.settle(|closure| Ok(closure())) }
    }

    unsafe fn abandon(&self, reason: String) {
        if let Some(scope) = &self.scope {
            scope.note_failed_start(&reason);
        }
        // SAFETY: the caller calls one of `run` and `abandon`, once.
        unsafe { self.settle(|_closure| Err(Box::new(reason))) }
    }

    fn has_result(&self) -> bool {
        self.completion.is_stored()
    }

    fn scope(&self) -> Option<&Children> {
        self.scope.as_deref()
    }

    unsafe fn finish(&self) {
        // SAFETY: the caller calls this once, after `settle` has stored the result.
        unsafe { self.completion.finish() };
        if let Some(scope) = &self.scope {
            scope.note_ending();
        }
    }
}
