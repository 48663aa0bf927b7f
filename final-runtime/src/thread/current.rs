//! Which thread is calling.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

use super::handle::OsRecord;
use super::{Kind, RecordRef, Thread, ThreadId};
use crate::continuation::{Continuation, Progress};

thread_local! {
    /// Points to the reference that [`mount`] borrows.
    static MOUNTED: Cell<*const RecordRef> = const { Cell::new(ptr::null()) };
    static OS_THREAD_ID: ThreadId = ThreadId::new();
    static OS_THREAD: Arc<OsRecord> = OsRecord::new(os_thread_id(), None);
}

/// Runs `continuation` with `record` as the current thread.
#[inline(always)]
pub(super) fn mount(record: &RecordRef, continuation: &mut Continuation) -> Progress {
    MOUNTED.set(record);
    let progress = continuation.run();
    MOUNTED.set(ptr::null());
    progress
}

/// Not inlined, so that no caller keeps the thread-local's address over a switch.
#[inline(never)]
fn mounted() -> *const RecordRef {
    MOUNTED.get()
}

/// Shows the calling virtual thread to `look`, which must not suspend it.
#[inline]
pub(crate) fn with_mounted<R>(look: impl FnOnce(&RecordRef) -> R) -> Option<R> {
    // SAFETY: the pointer is set only while `mount`'s frame is live, which it is
    // until the thread suspends. No `look` in this crate does, or runs a user's code.
    unsafe { mounted().as_ref() }.map(look)
}

/// A handle to the calling thread, virtual or not.
///
/// ```
/// use final_runtime as vt;
///
/// let builder = vt::Builder::new().name("worker".into());
/// let worker = builder.spawn(|| vt::current().name().map(String::from))?;
/// assert_eq!(worker.join().unwrap().as_deref(), Some("worker"));
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
#[inline(always)]
pub fn current() -> Thread {
    match with_mounted(RecordRef::clone) {
        Some(record) => Thread::from_record(record),
        None => Thread::from_os_record(os_thread()),
    }
}

#[inline(never)]
fn os_thread() -> Arc<OsRecord> {
    // The record is gone while the OS thread runs its thread-local destructors.
    // A new one can be woken just as well.
    OS_THREAD
        .try_with(Arc::clone)
        .unwrap_or_else(|_| OsRecord::new(os_thread_id(), None))
}

#[inline]
pub(crate) fn current_id() -> ThreadId {
    with_mounted(|me| me.birth.id).unwrap_or_else(os_thread_id)
}

#[inline(never)]
fn os_thread_id() -> ThreadId {
    OS_THREAD_ID.with(|id| *id)
}

/// Whether the caller is a compact thread, whose stack must not be lent to anyone.
#[inline]
pub(crate) fn is_compact() -> bool {
    with_mounted(|me| me.birth.kind == Kind::Compact) == Some(true)
}

/// Guards a call that lets other threads borrow from the caller's stack.
#[track_caller]
#[inline]
pub(crate) fn refuse_if_compact(call: &str) {
    assert!(
        !is_compact(),
        "{call} cannot be used on a compact thread, whose stack is not there while it is \
         parked; use vt::spawn and join, or make this thread a resident"
    );
}

/// Whether the caller is a virtual thread.
///
/// ```
/// use final_runtime as vt;
///
/// assert!(!vt::is_virtual());
/// assert!(vt::spawn(vt::is_virtual).join().unwrap());
/// ```
#[must_use]
#[inline]
pub fn is_virtual() -> bool {
    !mounted().is_null()
}
