//! Without the `tracing` feature there is nothing to keep.

pub(crate) struct Inherited;

impl Inherited {
    #[inline(always)]
    pub(crate) fn capture() -> Self {
        Self
    }

    #[inline(always)]
    pub(crate) fn run<R>(self, f: impl FnOnce() -> R) -> R {
        f()
    }
}

#[derive(Default)]
pub(crate) struct Shelved {}

impl Shelved {
    #[inline(always)]
    pub(crate) fn enter_all(&mut self) {}

    #[inline(always)]
    pub(crate) fn exit_all(&mut self) {}
}
