//! Where a carrier sleeps.

use super::sync::{Condvar, Mutex};

/// One carrier's bed.
pub struct Bed {
    asleep: Mutex<bool>,
    alarm: Condvar,
}

impl Default for Bed {
    fn default() -> Self {
        Self {
            asleep: Mutex::new(false),
            alarm: Condvar::new(),
        }
    }
}

impl Bed {
    /// Blocks until `wake`, unless a last look finds a reason to stay up. A `wake` that
    /// comes during the last look waits for it, and so is not lost.
    pub fn sleep_unless(&self, stay_up: impl FnOnce() -> bool) {
        let mut asleep = self.asleep.lock().unwrap();
        *asleep = !stay_up();
        while *asleep {
            asleep = self.alarm.wait(asleep).unwrap();
        }
    }

    /// Wakes the carrier, and says whether it was asleep.
    pub fn wake(&self) -> bool {
        let was_asleep = std::mem::take(&mut *self.asleep.lock().unwrap());
        if was_asleep {
            self.alarm.notify_one();
        }
        was_asleep
    }

    /// Whether the carrier is asleep, and has not been woken.
    pub fn is_asleep(&self) -> bool {
        *self.asleep.lock().unwrap()
    }
}
