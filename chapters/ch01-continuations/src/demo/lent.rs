//! What suspending does to `scoped-tls`, shown with a name where it keeps a pointer.

use std::cell::Cell;

use ch01_continuations::{Continuation, suspend};

// ANCHOR: lend
thread_local! {
    static LENT: Cell<&'static str> = const { Cell::new("nothing") };
}

/// Lends `value` to everything that `body` calls, and then takes it back.
fn lend(value: &'static str, body: fn()) {
    let previous = LENT.replace(value);
    body();
    LENT.set(previous);
}

pub(crate) fn out_of_order() {
    let mut a = Continuation::new(|| lend("a's local", suspend));
    let mut b = Continuation::new(|| lend("b's local", suspend));
    for event in ["suspends", "finishes"] {
        for (name, continuation) in [("a", &mut a), ("b", &mut b)] {
            continuation.resume();
            println!("{name} {event}: the thread-local holds {}", LENT.get());
        }
    }
}
// ANCHOR_END: lend
