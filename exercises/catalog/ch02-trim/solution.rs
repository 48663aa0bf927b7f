//! Gives back the pages that an idle worker no longer needs.

use ch01_continuations::Status;

use super::given::{Worker, discard, page_size};

/// A worker, and what the sweeps know of it.
pub struct Trimmed {
    /// The tests look at this, but resume it only through [`Trimmed::resume`].
    pub worker: Worker,
    // HOLE: add what you need to remember
    idleness: Idleness,
    //| // your fields
    // END
}
// FAULT

enum Idleness {
    HasRun,
    SeenIdle,
    Trimmed,
}
// END

impl Trimmed {
    /// Takes charge of a new worker.
    pub fn new(worker: Worker) -> Self {
        // HOLE: start as if it had just run
        let idleness = Idleness::HasRun;
        Self { worker, idleness }
        // END
    }

    /// Resumes the worker.
    pub fn resume(&mut self) -> Status {
        // HOLE: resume, and remember it
        // First, because a panic is a turn too.
        self.idleness = Idleness::HasRun;
        self.worker.resume()
        // END
    }

    /// Discards the worker's dead pages, if it is time to.
    pub fn sweep(&mut self) {
        // HOLE: decide whether to trim, and which pages
        match self.idleness {
            Idleness::HasRun => self.idleness = Idleness::SeenIdle,
            Idleness::SeenIdle => {
                let stack = self.worker.stack();
                let live = self.worker.stack_pointer().unwrap_or(stack.end);
                let end = live - live % page_size();
                // SAFETY: the worker is not running, and a stopped fiber keeps nothing
                // below its stack pointer. The page that it points into is spared.
                unsafe { discard(stack.start..end) };
                self.idleness = Idleness::Trimmed;
            }
            Idleness::Trimmed => {}
        }
        // END
    }
}
