//! Migration with no `unsafe`.

use std::ops::ControlFlow;
// FAULT
use std::panic::{self, AssertUnwindSafe};
// END
use std::thread::Result;

use ch06_scheduler as vt;
use vt::oneshot::{self, Receiver};

/// Calls `leg` again and again, starting from `state`, on whichever carrier is free.
pub fn journey<S, T, F>(state: S, leg: F) -> Receiver<Result<T>>
where
    S: Send + 'static,
    T: Send + 'static,
    F: FnMut(S) -> ControlFlow<T, S> + Send + 'static,
{
    // HOLE: start the first leg
    let (sender, receiver) = oneshot::channel();
    set_off(state, leg, sender);
    receiver
    // END
}
// FAULT

/// Each leg is a new thread, which any carrier may start. It spawns its successor and
/// ends: anyone who stayed behind to wait would be a resident, and could be stranded.
fn set_off<S, T, F>(state: S, mut leg: F, sender: oneshot::Sender<Result<T>>)
where
    S: Send + 'static,
    T: Send + 'static,
    F: FnMut(S) -> ControlFlow<T, S> + Send + 'static,
{
    vt::spawn(move || {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| leg(state)));
        match outcome {
            Ok(ControlFlow::Continue(next)) => set_off(next, leg, sender),
            Ok(ControlFlow::Break(value)) => sender.send(Ok(value)),
            Err(payload) => sender.send(Err(payload)),
        }
    });
}
// END
