//! Tells whether a panic ends an adopted thread. std catches such a panic at the root of the thread,
//! and shows it only to a joiner.
//!
//! So the panic hook counts the frames that would catch the panic. It ends the thread if std's root is
//! the only one beyond those that were there when the thread began.

use std::cell::Cell;
use std::panic::PanicHookInfo;
use std::ptr;

use super::with_current;
use crate::rt::tls;
use crate::sys::handlers;
use crate::time::virtual_clock;

/// What std's `scope` panics with, in its owner, after a panic in one of its threads.
const SCOPE_MESSAGE: &str = "a scoped thread panicked";

/// A panic that has ended an adopted thread.
pub(crate) struct Uncaught {
    text: String,
    scope_panics: u64,
}

impl Uncaught {
    /// The caller is that thread, and nobody will join it.
    pub(crate) fn report(&self) {
        let Self { text, scope_panics } = self;
        with_current(|me| virtual_clock::note_adopted_panic(&me.metadata, text, *scope_panics));
    }
}

struct Watch {
    handlers_at_start: usize,
    uncaught: Cell<Option<Uncaught>>,
}

thread_local!(static WATCH: Cell<*const Watch> = const { Cell::new(ptr::null()) });

/// Calls `routine`, which is what std runs on a new thread, and gives the panic that has ended it.
///
/// It has a frame of its own, so that both counts find the caller's frame at the same call.
#[inline(never)]
pub(crate) fn watch_for_panic<R>(routine: impl FnOnce() -> R) -> (R, Option<Uncaught>) {
    struct Forget;
    impl Drop for Forget {
        fn drop(&mut self) {
            WATCH.set(ptr::null());
        }
    }

    let watch = Watch {
        handlers_at_start: count_handlers(),
        uncaught: Cell::default(),
    };
    let _forget = Forget;
    WATCH.set(&watch);
    (routine(), watch.uncaught.take())
}

/// The panic hook calls this.
pub(super) fn note_panic(info: &PanicHookInfo<'_>) {
    if info.payload_as_str() == Some(SCOPE_MESSAGE) {
        virtual_clock::note_scope_panic();
    }
    // SAFETY: the pointer is set only while `watch_for_panic` runs, further up this stack.
    if let Some(watch) = unsafe { WATCH.get().as_ref() }
        && count_handlers() == watch.handlers_at_start + 1
    {
        watch.uncaught.set(Some(Uncaught {
            text: virtual_clock::text_of(info.payload()).to_owned(),
            scope_panics: virtual_clock::scope_panics(),
        }));
    }
}

fn count_handlers() -> usize {
    handlers::count(tls::mounted_stack().map(|it| it.frames).unwrap_or_default())
}
