//! The scoped values that are bound: a list, innermost first, whose tails are shared.
//!
//! The list is on the heap and never changes: binding puts a longer one in its place for
//! the length of a call. So a scoped child or a `blocking` call inherits by counting a
//! reference, and no thread reads another's stack.

use std::any::Any;
use std::sync::Arc;

use super::context;

#[derive(Clone, Default)]
pub(crate) struct Bindings(Option<Arc<Binding>>);

pub(crate) struct Binding<T: ?Sized = dyn Any + Send + Sync> {
    /// The address of the `ScopedValue`.
    key: usize,
    outer: Bindings,
    pub(crate) value: T,
}

impl Bindings {
    /// The caller's.
    #[inline]
    pub(crate) fn current() -> Self {
        context::peek(|context| context.bindings.borrow().clone()).unwrap_or_default()
    }

    /// The caller's innermost binding of `key`.
    #[inline]
    pub(crate) fn find(key: usize) -> Option<Arc<Binding>> {
        context::peek(|context| {
            let innermost = context.bindings.borrow();
            std::iter::successors(innermost.0.as_ref(), |binding| binding.outer.0.as_ref())
                .find(|binding| binding.key == key)
                .cloned()
        })?
    }

    /// Runs `f` with one more binding.
    pub(crate) fn bind<R>(key: usize, value: impl Any + Send + Sync, f: impl FnOnce() -> R) -> R {
        let outer = Self::current();
        let _restore = Restore(Self(Some(Arc::new(Binding { key, outer, value }))).install());
        f()
    }

    /// Runs `f` with these as the bindings of the caller, which has none of its own.
    #[inline]
    pub(crate) fn pass_to<R>(&self, f: impl FnOnce() -> R) -> R {
        let _restore = self.0.is_some().then(|| Restore(self.clone().install()));
        f()
    }

    /// Makes these the caller's, and returns those that they replace.
    fn install(self) -> Self {
        context::with(|context| context.bindings.replace(self))
    }
}

/// Puts back the bindings that were replaced.
struct Restore(Bindings);

impl Drop for Restore {
    fn drop(&mut self) {
        // This can run a bound value's destructor, so nothing is borrowed by then.
        drop(std::mem::take(&mut self.0).install());
    }
}
