//! Says which virtual thread panicked. std does not know where it was spawned.

use std::panic;
use std::sync::Once;

use super::with_current;
use crate::sys::print_error;

/// Puts one line in front of what the current panic hook prints.
pub(crate) fn name_threads_in_panics() {
    static INSTALLED: Once = Once::new();
    // std forbids changing the hook during a panic; a later runtime will do it.
    if std::thread::panicking() {
        return;
    }
    INSTALLED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            with_current(|me| {
                print_error(format_args!("\n{} panicked:\n", me.metadata));
            });
            #[cfg(intercept)]
            super::uncaught::note_panic(info);
            previous(info);
        }));
    });
}
