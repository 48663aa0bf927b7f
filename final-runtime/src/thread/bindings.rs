//! The scoped values that are bound: a list, innermost first, whose tails are shared.

use std::any::Any;
use std::sync::Arc;

#[derive(Clone, Default)]
pub(crate) struct Bindings(Option<Arc<Binding>>);

pub(crate) struct Binding<T: ?Sized = dyn Any + Send + Sync> {
    /// The address of the `ScopedValue`.
    key: usize,
    outer: Bindings,
    pub(crate) value: T,
}

impl Bindings {
    pub(crate) fn push(&mut self, key: usize, value: impl Any + Send + Sync) {
        let outer = std::mem::take(self);
        self.0 = Some(Arc::new(Binding { key, outer, value }));
    }

    #[inline]
    pub(crate) fn find(&self, key: usize) -> Option<&Arc<Binding>> {
        std::iter::successors(self.0.as_ref(), |binding| binding.outer.0.as_ref())
            .find(|binding| binding.key == key)
    }
}
