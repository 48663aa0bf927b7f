//! Room for one value, shared without a lock.

use super::cell::UnsafeCell;
use super::sync::atomic::{AtomicU8, Ordering};

const EMPTY: u8 = 0;
const BUSY: u8 = 1;
const FULL: u8 = 2;

/// Holds one value, or none.
pub struct Slot<T> {
    state: AtomicU8,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: only the thread that set `BUSY` touches the value, and the orderings must put
// each such turn after the one before.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    /// An empty slot.
    pub fn empty() -> Self {
        Self {
            state: AtomicU8::new(EMPTY),
            value: UnsafeCell::new(None),
        }
    }

    /// Stores `value`, or gives it back if the slot is full or busy.
    pub fn put(&self, value: T) -> Result<(), T> {
        // FAULT
        let on_success = Ordering::Acquire;
        //| let on_success = Ordering::Relaxed;
        // END
        if self
            .state
            .compare_exchange(EMPTY, BUSY, on_success, Ordering::Relaxed)
            .is_err()
        {
            return Err(value);
        }
        // SAFETY: this thread set `BUSY`.
        self.value.with_mut(|slot| unsafe { *slot = Some(value) });
        // FAULT
        self.state.store(FULL, Ordering::Release);
        //| self.state.store(FULL, Ordering::Relaxed);
        // END
        Ok(())
    }

    /// Takes the value, unless the slot is empty or busy.
    pub fn take(&self) -> Option<T> {
        // FAULT
        let on_success = Ordering::Acquire;
        //| let on_success = Ordering::Relaxed;
        // END
        self.state
            .compare_exchange(FULL, BUSY, on_success, Ordering::Relaxed)
            .ok()?;
        // SAFETY: this thread set `BUSY`.
        let value = self.value.with_mut(|slot| unsafe { (*slot).take() });
        // FAULT
        self.state.store(EMPTY, Ordering::Release);
        //| self.state.store(EMPTY, Ordering::Relaxed);
        // END
        value
    }
}
