//! What a thread carries about with it. Only the thread itself touches this.
//!
//! A virtual thread pays one pointer, its [`Slot`], until it first needs a
//! [`Context`]. An OS thread has its context in a thread-local.
//!
//! One part, [`Inherited`], is shared with the thread's scoped children and its
//! `blocking` calls. It is on the heap and never changes: [`amend`] puts an altered
//! one in its place for the length of a call. So to inherit is to count a reference,
//! and no thread reads another's stack.

use std::cell::{OnceCell, RefCell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Arc;

use super::bindings::Bindings;
use super::locals::Locals;
use super::with_mounted;
use crate::cancel::Watch;

#[derive(Default)]
pub(crate) struct Context {
    heritage: RefCell<Heritage>,
    pub(crate) locals: Locals,
    pub(crate) watch: Watch,
}

/// What scoped children and `blocking` calls see of their parent. Cloning it must
/// run none of the user's code.
#[derive(Clone, Default)]
pub(crate) struct Inherited {
    pub(crate) bindings: Bindings,
}

/// A thread's [`Inherited`] as it was at one moment.
#[derive(Clone, Default)]
pub(crate) struct Heritage(Option<Arc<Inherited>>);

impl Heritage {
    /// The caller's.
    #[inline]
    pub(crate) fn current() -> Self {
        peek(|context| context.heritage.borrow().clone()).unwrap_or_default()
    }

    /// Runs `f` with this as the heritage of the caller, which has none of its own.
    #[inline]
    pub(crate) fn pass_to<R>(&self, f: impl FnOnce() -> R) -> R {
        let _restore = self.0.is_some().then(|| self.clone().install());
        f()
    }

    fn install(self) -> Restore {
        Restore(with(|context| context.heritage.replace(self)))
    }
}

/// Puts back the heritage that was replaced.
struct Restore(Heritage);

impl Drop for Restore {
    fn drop(&mut self) {
        // This can run a bound value's destructor, so nothing is borrowed by then.
        drop(with(|context| {
            context.heritage.replace(Heritage(self.0.0.take()))
        }));
    }
}

/// Runs `f` with `change` made to what the caller sees and passes on.
pub(crate) fn amend<R>(change: impl FnOnce(&mut Inherited), f: impl FnOnce() -> R) -> R {
    let mut amended = inherited(Inherited::clone).unwrap_or_default();
    change(&mut amended);
    let _restore = Heritage(Some(Arc::new(amended))).install();
    f()
}

/// Shows the caller's [`Inherited`], if it has one, to `look`, which must not [`amend`].
#[inline]
pub(crate) fn inherited<R>(look: impl FnOnce(&Inherited) -> R) -> Option<R> {
    peek(|context| context.heritage.borrow().0.as_deref().map(look))?
}

/// Calls `f`, which may park, with the caller's context, making one if need be.
#[inline]
pub(crate) fn with<R>(f: impl FnOnce(&Context) -> R) -> R {
    let context = with_mounted(|mounted| {
        // SAFETY: the caller is the slot's thread.
        let slot = unsafe { mounted.record.context.cell() };
        NonNull::from(&**slot.get_or_init(Box::default))
    });
    let context = context.unwrap_or_else(|| {
        end_with_os_thread();
        os_context()
    });
    // SAFETY: a context stays where it is until its thread's last call has returned.
    f(unsafe { context.as_ref() })
}

/// Like [`with`], but gives `None` for a virtual thread that has no context. This
/// allocates nothing, and is cheap enough for every wait.
#[inline]
pub(crate) fn peek<R>(f: impl FnOnce(&Context) -> R) -> Option<R> {
    let context = with_mounted(|mounted| {
        // SAFETY: the caller is the slot's thread.
        let slot = unsafe { mounted.record.context.cell() };
        slot.get().map(|context| NonNull::from(&**context))
    });
    let context = context.unwrap_or_else(|| Some(os_context()))?;
    // SAFETY: as in `with`.
    Some(f(unsafe { context.as_ref() }))
}

impl Context {
    /// The thread's last act. An OS thread's context is never dropped, so whatever a
    /// field owns must be freed here.
    #[inline(never)]
    fn end(&self) {
        self.locals.destroy();
    }
}

/// The place for a virtual thread's context, in its record. The thread leaves it empty,
/// so there is nothing to drop.
#[derive(Default)]
pub(super) struct Slot(ManuallyDrop<UnsafeCell<OnceCell<Box<Context>>>>);

impl Slot {
    /// # Safety
    /// The caller is the slot's thread.
    #[inline]
    unsafe fn cell(&self) -> &OnceCell<Box<Context>> {
        // SAFETY: only `end` borrows the cell mutably, on the same thread, and it runs
        // nothing else meanwhile.
        unsafe { &*self.0.get() }
    }

    /// Ends the context, if there is one, and frees it. Destructors may park.
    ///
    /// # Safety
    /// The caller is the slot's thread, and is inside no other call of this module.
    #[inline]
    pub(super) unsafe fn end(&self) {
        // SAFETY: the caller is the slot's thread.
        if let Some(context) = unsafe { self.cell() }.get() {
            context.end();
            // SAFETY: no call is left that could refer to the cell or the context.
            free(unsafe { (*self.0.get()).take() });
        }
    }
}

/// Not inlined, to keep it out of the threads that have no context.
#[inline(never)]
fn free(context: Option<Box<Context>>) {
    drop(context);
}

thread_local! {
    /// It has no destructor, so that those of other thread-locals can still use it.
    static OS_CONTEXT: ManuallyDrop<Context> = ManuallyDrop::default();
    static OS_ENDING: EndOsContext = const { EndOsContext };
}

struct EndOsContext;

impl Drop for EndOsContext {
    fn drop(&mut self) {
        OS_CONTEXT.with(|context| context.end());
    }
}

#[inline(never)]
fn os_context() -> NonNull<Context> {
    OS_CONTEXT.with(|context| NonNull::from(&**context))
}

#[inline(never)]
fn end_with_os_thread() {
    // This fails once the ending has begun.
    let _ = OS_ENDING.try_with(|_| ());
}
