//! An offloaded call with a time limit.

// FAULT
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
//| use std::sync::Arc;
//| use std::time::Duration;
// END

use ch05_compensator as vt;
use vt::pool::Pool;

/// How far a call had got when its time ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Late {
    /// It has not been made, and never will be.
    NeverStarted,
    /// It has begun, and nobody will hear how it ends.
    StillRunning,
}

// FAULT
/// The worker and the caller race to move on from `Queued`. The lock picks the winner.
enum Stage<T> {
    Queued,
    Running,
    Done(std::thread::Result<T>),
    Abandoned,
}

// END
/// Makes `call` on `pool`, and parks until it has ended or `limit` has passed.
pub fn call_within<T: Send + 'static>(
    pool: &Arc<Pool>,
    limit: Duration,
    call: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Late> {
    // HOLE: submit a job, and wait for it or for the limit
    let start = Instant::now();
    let shared = Arc::new(Mutex::new(Stage::Queued));
    let (theirs, caller) = (shared.clone(), vt::current());
    pool.submit(move || {
        match &mut *theirs.lock().unwrap() {
            Stage::Abandoned => return,
            stage => *stage = Stage::Running,
        }
        let outcome = panic::catch_unwind(AssertUnwindSafe(call));
        *theirs.lock().unwrap() = Stage::Done(outcome);
        caller.unpark();
    });

    while let Some(left) = limit.checked_sub(start.elapsed()) {
        if matches!(*shared.lock().unwrap(), Stage::Done(_)) {
            break;
        }
        vt::park_timeout(left);
    }
    // Looking and giving up are one step, so the job can't start in between.
    let stage = mem::replace(&mut *shared.lock().unwrap(), Stage::Abandoned);
    match stage {
        Stage::Done(outcome) => Ok(outcome.unwrap_or_else(|p| panic::resume_unwind(p))),
        Stage::Running => Err(Late::StillRunning),
        Stage::Queued | Stage::Abandoned => Err(Late::NeverStarted),
    }
    // END
}
