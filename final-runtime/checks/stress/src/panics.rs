//! Panics that are part of a scene, and those by which the library reports a refusal.

use std::any::Any;
use std::io;
use std::panic::{self, AssertUnwindSafe};

use final_runtime as vt;

use crate::ledger::Token;

/// Where the library cannot return a refusal, it gives a panic's payload that names it.
pub(crate) fn as_error(payload: Box<dyn Any + Send>) -> io::Error {
    io::Error::other(text_of(&*payload).unwrap_or("a stray panic"))
}

pub(crate) fn text_of(payload: &(dyn Any + Send)) -> Option<&str> {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or(payload.downcast_ref().copied())
}

/// The payload of a panic that is part of a scene.
pub(crate) struct Planned(pub(crate) Token);

pub(crate) fn unwind() -> ! {
    panic::panic_any(Planned(Token::new()))
}

/// Checks that `outcome` is the panic of [`unwind`], unless it is a refusal.
pub(crate) fn expect_planned<T>(outcome: vt::Result<T>) -> io::Result<()> {
    let payload = outcome.err().expect("the panic was lost");
    let planned = payload.downcast::<Planned>().map_err(as_error)?;
    planned.0.id();
    Ok(())
}

pub(crate) fn catching<T>(f: impl FnOnce() -> T) -> vt::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

pub(crate) struct OnDrop<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
