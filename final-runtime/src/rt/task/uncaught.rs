//! Tells whether a panic ends an adopted thread. std catches such a panic at the root of the thread,
//! and shows it only to a joiner.
//!
//! So the panic hook counts the frames that would catch the panic. It ends the thread if std's root is
//! the only one beyond those that were there when the thread began.

use std::cell::Cell;
use std::panic::PanicHookInfo;
use std::ptr;

use crate::rt::tls;
use crate::sys::handlers;
use crate::time::virtual_clock;

/// What std's `scope` panics with, in its owner, after a panic in one of its threads.
const SCOPE_MESSAGE: &str = "a scoped thread panicked";

struct Watch {
    handlers_at_start: usize,
    message: Cell<Option<String>>,
}

thread_local!(static WATCH: Cell<*const Watch> = const { Cell::new(ptr::null()) });

/// Calls `routine`, which is what std runs on a new thread. Under `test::run`, this also gives the
/// message of the panic that has ended it.
pub(crate) fn watch_for_panic<R>(routine: impl FnOnce() -> R) -> (R, Option<String>) {
    struct Forget;
    impl Drop for Forget {
        fn drop(&mut self) {
            WATCH.set(ptr::null());
        }
    }

    if !virtual_clock::is_on() {
        return (routine(), None);
    }
    let watch = Watch {
        handlers_at_start: count_handlers(),
        message: Cell::default(),
    };
    let _forget = Forget;
    WATCH.set(&watch);
    (routine(), watch.message.take())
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
        let message = virtual_clock::text_of(info.payload());
        watch.message.set(Some(message.to_owned()));
    }
}

fn count_handlers() -> usize {
    handlers::count(tls::mounted_stack().map(|it| it.frames).unwrap_or_default())
}
