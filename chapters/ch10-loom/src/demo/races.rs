//! Two ways to look for the same bug. The demo and the tests share this.

// ANCHOR: version
/// Which park protocol to race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    /// The parker does not look at the permit again after it has set `parked`.
    NoSecondLook,
    /// It does, but nothing keeps that load behind the store.
    NoFence,
    /// Chapter 3's.
    Correct,
}
// ANCHOR_END: version

// ANCHOR: with_std
#[path = "."]
pub(crate) mod with_std {
    use std::sync::atomic::{AtomicBool, fence};
    use std::thread;

    mod race;

    fn note(_step: &str, value: bool) -> bool {
        value
    }

    /// How many of `rounds` races lose the wake-up.
    pub(crate) fn stress(version: super::Version, rounds: usize) -> usize {
        (0..rounds).filter(|_| race::loses_the_wake_up(version)).count()
    }
}
// ANCHOR_END: with_std

#[path = "."]
#[allow(clippy::duplicate_mod, reason = "compiling it twice is the point")]
pub(crate) mod with_loom {
    // ANCHOR: with_loom
    use std::cell::RefCell;

    use loom::sync::atomic::{AtomicBool, fence};
    use loom::thread;

    mod race;

    /// What happened in one run, in the order that loom ran it.
    type Steps = Vec<String>;

    // Loom's threads are coroutines on one OS thread, so they share these.
    thread_local! {
        static STEPS: RefCell<Steps> = const { RefCell::new(Vec::new()) };
        static LOSSES: RefCell<Vec<Steps>> = const { RefCell::new(Vec::new()) };
    }
    // ANCHOR_END: with_loom

    // ANCHOR: note
    const STALE: &str = " (a stale value)";

    /// Logs a step. Each step's last word is the flag that it touches.
    fn note(step: &str, value: bool) -> bool {
        let flag = step.rsplit(' ').next().unwrap_or(step);
        STEPS.with_borrow_mut(|steps| {
            let was_set = steps.iter().any(|s| s.contains(&format!("sets {flag}")));
            let remark = if was_set && !value { STALE } else { "" };
            steps.push(format!("{step} = {value}{remark}"));
        });
        value
    }
    // ANCHOR_END: note

    // ANCHOR: check
    /// How many runs loom made, and the plainest of those that lost the wake-up.
    pub(crate) fn check(version: super::Version) -> (usize, Option<Steps>) {
        let runs = ch10_loom::explore(move || {
            let (lost, steps) = (race::loses_the_wake_up(version), STEPS.take());
            if lost {
                LOSSES.with_borrow_mut(|losses| losses.push(steps));
            }
        });
        let stale = |steps: &Steps| steps.iter().filter(|s| s.ends_with(STALE)).count();
        (runs, LOSSES.take().into_iter().min_by_key(stale))
    }
    // ANCHOR_END: check
}
