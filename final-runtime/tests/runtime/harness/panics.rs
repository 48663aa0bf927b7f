//! Starting a panic, running code while it unwinds, and reading its payload.

use std::any::Any;
use std::panic::{self, UnwindSafe};

/// Calls a closure when dropped.
pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Unwinds without printing anything.
pub(crate) fn unwind(message: &'static str) -> ! {
    panic::resume_unwind(Box::new(message))
}

pub(crate) fn message(payload: &Box<dyn Any + Send>) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned
        .or(payload.downcast_ref::<&str>().copied())
        .expect("a textual payload")
}

/// The message with which `call` panics.
#[track_caller]
pub(crate) fn panic_of<T>(call: impl FnOnce() -> T + UnwindSafe) -> String {
    message(&panic::catch_unwind(call).err().expect("a panic")).to_owned()
}
