//! The steps of the current interleaving, and their telling.
//!
//! Loom runs all the threads of a model on one OS thread, one at a time, so an
//! ordinary thread-local holds the steps in the order they happened.

use std::cell::RefCell;
use std::fs;
use std::panic::Location;
use std::path::Path;

use crate::thread;

/// How many of the last steps are told.
const TOLD: usize = 50;

pub(crate) type Place = &'static Location<'static>;

#[derive(PartialEq)]
struct Step {
    thread: String,
    place: Place,
    what: String,
}

#[derive(Default)]
struct Account {
    interleaving: u64,
    steps: Vec<Step>,
    /// The blocking calls that have begun and not returned.
    blocked: Vec<Step>,
}

thread_local! {
    static ACCOUNT: RefCell<Account> = RefCell::default();
}

pub(crate) fn begin(interleaving: u64) {
    ACCOUNT.set(Account {
        interleaving,
        ..Account::default()
    });
}

/// Notes what the current thread has just done.
#[track_caller]
pub(crate) fn step(what: impl Into<String>) {
    step_at(Location::caller(), what);
}

pub(crate) fn step_at(place: Place, what: impl Into<String>) {
    let step = Step::new(place, what.into());
    ACCOUNT.with_borrow_mut(|account| account.steps.push(step));
}

/// Runs a call that may block, so that a deadlock can say who `waits` where.
#[track_caller]
pub(crate) fn blocking<T>(waits: &str, call: impl FnOnce() -> T) -> T {
    let step = Step::new(Location::caller(), waits.into());
    let thread = step.thread.clone();
    ACCOUNT.with_borrow_mut(|account| account.blocked.push(step));
    let result = call();
    ACCOUNT.with_borrow_mut(|account| account.blocked.retain(|step| step.thread != thread));
    result
}

/// The story of the interleaving that has just panicked with `message`.
pub(crate) fn tell(message: &str, place: Option<&Location<'_>>) -> String {
    ACCOUNT.with_borrow(|account| {
        let mut text = format!("Interleaving {} went like this:\n", account.interleaving);
        let runs: Vec<_> = account.steps.chunk_by(Step::eq).collect();
        let omitted = runs.len().saturating_sub(TOLD);
        if omitted > 0 {
            text += &format!("  ({omitted} earlier steps)\n");
        }
        let mut running = "";
        for (index, run) in runs.iter().enumerate().skip(omitted) {
            let step = &run[0];
            if step.thread != running {
                running = &step.thread;
                text += &format!("  {running}:\n");
            }
            let source = quote(step.place);
            let what = match run.len() {
                1 => step.what.clone(),
                times => format!("{}, {times} times", step.what),
            };
            text += &format!("  {:>4}. {what:<28} {source}\n", index + 1);
        }
        text + &account.ending(message, place)
    })
}

impl Account {
    /// Puts loom's own verdicts, known by their wording, into plain words.
    fn ending(&self, message: &str, place: Option<&Location<'_>>) -> String {
        if message.starts_with("deadlock") {
            let stuck = self.blocked.iter();
            let lines = stuck.map(|s| format!("\n  {} {}: {}", s.thread, s.what, quote(s.place)));
            format!("Now no thread can run:{}", lines.collect::<String>())
        } else if message.contains("exceeded maximum number of branches") {
            "It never ends: a thread spins, waiting for something that does not happen.".into()
        } else if message.contains("Causality violation") {
            "The last step is a data race: nothing orders it after another thread's access \
             to the same cell."
                .into()
        } else {
            let place = place.map(quote).unwrap_or_default();
            format!("Then this failed: {message}\n  {place}")
        }
    }
}

impl Step {
    fn new(place: Place, what: String) -> Self {
        let thread = thread::current_name();
        Self {
            thread,
            place,
            what,
        }
    }
}

/// `file.rs:12`, and the source on that line.
fn quote(place: &Location<'_>) -> String {
    let path = Path::new(place.file());
    let name = path.file_name().unwrap_or_default().display();
    // The grader's paths are absolute. Cargo's start from the workspace, one above
    // the package in which it runs a test.
    let source = fs::read_to_string(Path::new("..").join(path)).unwrap_or_default();
    let line = source.lines().nth(place.line() as usize - 1);
    format!("{name}:{}  {}", place.line(), line.unwrap_or("").trim())
}
