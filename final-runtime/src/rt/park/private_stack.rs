//! Lets a compact thread park in one of std's locks.
//!
//! An intercepted call pins a compact thread, because its caller may have lent out its stack. That
//! does not hold inside one of this crate's blocking calls, where the thread may park anyway.

use std::cell::Cell;

use crate::rt::continuation;

thread_local!(static IS_PRIVATE: Cell<bool> = const { Cell::new(false) });

/// The right of one futex wait to park. The threads of a run stack share their thread-locals, so the
/// flag is lowered while this lives.
pub(crate) struct PrivateStack(());

impl PrivateStack {
    /// Lets the futex waits in `lock` park. It makes no other blocking call, and gives out no address on
    /// the stack.
    pub(crate) fn during<R>(lock: impl FnOnce() -> R) -> R {
        struct Lower;
        impl Drop for Lower {
            fn drop(&mut self) {
                IS_PRIVATE.set(false);
            }
        }
        let _lower = Lower;
        IS_PRIVATE.set(true);
        lock()
    }

    #[inline]
    pub(crate) fn of_caller() -> Option<Self> {
        (IS_PRIVATE.get() && continuation::can_suspend()).then(|| {
            IS_PRIVATE.set(false);
            Self(())
        })
    }
}

impl Drop for PrivateStack {
    fn drop(&mut self) {
        IS_PRIVATE.set(true);
    }
}
