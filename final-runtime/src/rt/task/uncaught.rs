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

/// The message of a panic that has ended an adopted thread.
pub(crate) struct Uncaught(String);

impl Uncaught {
    /// The caller is that thread, and nobody will join it.
    pub(crate) fn report(&self) {
        with_current(|me| {
            let report = virtual_clock::lost_panic(&me.metadata, &self.0);
            let thread = me.metadata.id.as_u64();
            virtual_clock::with_adopted_panics(|it| it.note_unjoined(thread, report));
        });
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
    with_current(|me| {
        virtual_clock::with_adopted_panics(|it| it.note_panic(me.metadata.id.as_u64()));
    });
    // SAFETY: the pointer is set only while `watch_for_panic` runs, further up this stack.
    if let Some(watch) = unsafe { WATCH.get().as_ref() }
        && count_handlers() == watch.handlers_at_start + 1
    {
        let text = virtual_clock::text_of(info.payload());
        watch.uncaught.set(Some(Uncaught(text.to_owned())));
    }
}

fn count_handlers() -> usize {
    handlers::count(tls::mounted_stack().map(|it| it.frames).unwrap_or_default())
}
