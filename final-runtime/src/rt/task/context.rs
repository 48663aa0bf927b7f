//! A thread's scoped values and cancel scope. Only the thread itself touches them.
//!
//! A virtual thread pays one pointer, its [`Slot`], until it first needs a [`Context`]. An OS
//! thread has its context in a thread-local.

use std::cell::{OnceCell, RefCell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::bindings::Bindings;
use super::cancel_scope::CancelState;
use super::locals::Locals;
use super::with_current;

#[derive(Default)]
pub(super) struct Context {
    pub(super) bindings: RefCell<Bindings>,
    pub(super) cancel_state: CancelState,
    /// The `local!` values of a compact thread.
    pub(super) compact_locals: Locals,
}

thread_local! {
    /// It has no destructor, so that those of other thread-locals can still use it. It owns
    /// memory only during a call that binds a value or changes the cancel scope.
    static OS_CONTEXT: ManuallyDrop<Context> = ManuallyDrop::default();
}

/// Calls `f`, which may park, with the caller's context, and makes one if there is none.
///
/// Inside `on_carrier`, `f` must not call a user's closure. That could be another library's
/// coroutine, which could keep `f`'s frame in the carrier's thread-locals after the thread ends.
#[inline]
pub(super) fn with<R>(f: impl FnOnce(&Context) -> R) -> R {
    // SAFETY: the current thread is the caller.
    let own =
        with_current(|me| NonNull::from(&**unsafe { me.context.cell() }.get_or_init(Box::default)));
    let context = own.unwrap_or_else(os_context);
    // SAFETY: a virtual thread's context is boxed, and is freed only after the thread has ended.
    // An OS thread's is never dropped. Neither is ever borrowed mutably.
    f(unsafe { context.as_ref() })
}

/// Like [`with`], but gives `None` for a virtual thread that has no context. This allocates
/// nothing, and is cheap enough for every wait.
#[inline]
pub(super) fn peek<R>(f: impl FnOnce(&Context) -> R) -> Option<R> {
    let own = with_current(|me| {
        // SAFETY: the current thread is the caller.
        let cell = unsafe { me.context.cell() };
        cell.get().map(|it| NonNull::from(&**it))
    });
    let context = own.unwrap_or_else(|| Some(os_context()))?;
    // SAFETY: as in `with`.
    Some(f(unsafe { context.as_ref() }))
}

fn os_context() -> NonNull<Context> {
    OS_CONTEXT.with(|context| NonNull::from(&**context))
}

/// The place for a virtual thread's context, in its header.
#[derive(Default)]
pub(super) struct Slot(UnsafeCell<OnceCell<Box<Context>>>);

impl Slot {
    /// # Safety
    /// The caller is the slot's thread.
    #[inline]
    unsafe fn cell(&self) -> &OnceCell<Box<Context>> {
        // SAFETY: only `clear` borrows the cell mutably, after the thread has ended.
        unsafe { &*self.0.get() }
    }

    /// Frees the context, which may hold a handle to the thread itself.
    ///
    /// # Safety
    /// The slot's thread has ended, and the caller holds its `Runnable`.
    #[inline]
    pub(super) unsafe fn clear(&self) {
        // SAFETY: nothing else can refer to the cell or the context.
        drop(unsafe { (*self.0.get()).take() });
    }
}
