//! What a thread carries about with it. Only the thread itself touches this.
//!
//! A virtual thread pays one pointer, its [`Slot`], until it first needs a
//! [`Context`]. An OS thread has its context in a thread-local.

use std::cell::{OnceCell, RefCell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::bindings::Bindings;
use super::locals::Locals;
use super::with_mounted;
use crate::cancel::Watch;

#[derive(Default)]
pub(crate) struct Context {
    pub(super) bindings: RefCell<Bindings>,
    pub(crate) locals: Locals,
    pub(crate) watch: Watch,
}

/// Calls `f`, which may park, with the caller's context, making one if need be.
#[inline]
pub(crate) fn with<R>(f: impl FnOnce(&Context) -> R) -> R {
    let context = with_mounted(|me| {
        // SAFETY: it is mounted, so the caller is the slot's thread.
        let slot = unsafe { me.context.cell() };
        NonNull::from(&**slot.get_or_init(Box::default))
    });
    let context = context.unwrap_or_else(|| {
        end_with_os_thread();
        os_context()
    });
    // SAFETY: a virtual thread's context is boxed, and is freed only after its closure has
    // returned. An OS thread's is never dropped. Neither is ever borrowed mutably.
    f(unsafe { context.as_ref() })
}

/// Like [`with`], but gives `None` for a virtual thread that has no context. This
/// allocates nothing, and is cheap enough for every wait.
#[inline]
pub(crate) fn peek<R>(f: impl FnOnce(&Context) -> R) -> Option<R> {
    let context = with_mounted(|me| {
        // SAFETY: it is mounted, so the caller is the slot's thread.
        let slot = unsafe { me.context.cell() };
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
