//! A worker that keeps being summoned just after it has gone to sleep waits a little first.
//!
//! A thread that makes one short call after another, such as small writes to a file, would
//! otherwise spend most of its time on waking the worker.

use std::cell::RefCell;
use std::time::Instant;

use crate::scheduler::SpinHistory;

thread_local! {
    static HISTORY: RefCell<SpinHistory> = RefCell::default();
}

pub(super) fn unless_summoned_soon(is_summoned: impl Fn() -> bool, park: impl FnOnce()) {
    HISTORY.with_borrow_mut(|history| {
        let began = Instant::now();
        if !history.spin(began, |_| is_summoned()) {
            park();
            history.note_sleep(began, true);
        }
    });
}
