//! Waiting for whichever of several threads succeeds first.

// FAULT
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

// END
use ch03_virtual_threads as vt;

/// One way of getting a `T`, which may fail.
pub type Job<T> = Box<dyn FnOnce() -> Option<T> + Send>;

// FAULT
struct Race<T> {
    winner: Option<T>,
    running: usize,
}

// END
/// Runs all the jobs at once, and returns the first success.
pub fn first_success<T: Send + 'static>(jobs: Vec<Job<T>>) -> Option<T> {
    // HOLE: spawn the jobs, and park until one succeeds or all have failed
    //| todo!("run {} jobs for {}", jobs.len(), vt::current().name())
    let running = jobs.len();
    let race = Arc::new(Mutex::new(Race {
        winner: None,
        running,
    }));
    for job in jobs {
        let (race, caller) = (Arc::clone(&race), vt::current());
        vt::spawn(move || {
            let outcome = panic::catch_unwind(AssertUnwindSafe(job)).unwrap_or(None);
            let mut race = race.lock().unwrap();
            race.running -= 1;
            if race.winner.is_none() {
                race.winner = outcome;
            }
            drop(race);
            caller.unpark();
        });
    }
    loop {
        let mut race = race.lock().unwrap();
        if race.winner.is_some() || race.running == 0 {
            return race.winner.take();
        }
        drop(race);
        vt::park();
    }
    // END
}
