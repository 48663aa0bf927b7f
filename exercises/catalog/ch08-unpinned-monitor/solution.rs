//! A re-entrant monitor that never pins.

use ch08_pinning::{Condvar, Mutex, ThreadId, current};
// FAULT

#[derive(Default)]
struct State {
    /// A virtual thread, and not its carrier, which its neighbours share.
    owner: Option<ThreadId>,
    depth: usize,
}

/// Leaves one section when dropped, so that a panic leaves it too.
struct Entered<'a>(&'a Monitor);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.depth -= 1;
        if state.depth == 0 {
            state.owner = None;
            self.0.vacant.notify_one();
        }
    }
}
// END

/// A lock and a condition variable in one, as every Java object has.
#[derive(Default)]
pub struct Monitor {
    // HOLE: who holds it, how deeply, and where do the others wait?
    state: Mutex<State>,
    /// Two lines, so that a release is never spent on a thread in `wait`.
    vacant: Condvar,
    notified: Condvar,
    //|
    // END
}

impl Monitor {
    /// Runs `section` while holding the monitor.
    pub fn synchronized<R>(&self, section: impl FnOnce() -> R) -> R {
        // HOLE: enter, run the section, and leave
        self.enter(1);
        let _entered = Entered(self);
        section()
        // END
    }

    /// Releases the monitor, parks until notified, and takes it back.
    pub fn wait(&self) {
        // HOLE: step out, wait, and step back in
        let mut state = self.state.lock();
        assert_eq!(
            state.owner,
            Some(current().id()),
            "`wait` needs the monitor"
        );
        let depth = std::mem::take(&mut *state).depth;
        self.vacant.notify_one();
        // Chapter 7's condvar returns only when notified, so this needs no loop.
        drop(self.notified.wait(state));
        self.enter(depth);
        // END
    }

    /// Wakes every thread that is in `wait`.
    pub fn notify_all(&self) {
        // HOLE: wake them
        let owner = self.state.lock().owner;
        assert_eq!(
            owner,
            Some(current().id()),
            "`notify_all` needs the monitor"
        );
        self.notified.notify_all();
        // END
    }
    // FAULT

    fn enter(&self, levels: usize) {
        let me = current().id();
        let taken = |state: &mut State| state.owner.is_some_and(|owner| owner != me);
        let mut state = self.vacant.wait_while(self.state.lock(), taken);
        state.owner = Some(me);
        state.depth += levels;
    }
    // END
}
