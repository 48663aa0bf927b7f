//! Turns a panic on any thread, or a round that does not end, into a failed run.

use std::panic;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};

use final_runtime as vt;

use crate::fault;
use crate::options::Options;
use crate::panics::{Planned, text_of};

/// Zero before the first round and after the last.
static ROUND: AtomicU64 = AtomicU64::new(0);

/// The round's own runtime, for the dump.
static RUNTIME: Mutex<Option<vt::Handle>> = Mutex::new(None);

pub(crate) fn note_rounds_over() {
    ROUND.store(0, Relaxed);
}

pub(crate) fn watch(runtime: Option<&vt::Handle>) {
    *RUNTIME.lock().unwrap() = runtime.cloned();
}

/// From now on, a panic that is neither planned nor excused ends the run.
pub(crate) fn judge_panics(options: Options) {
    // The first runtime adds to the hook. That should be silent for planned panics too.
    vt::Handle::current().unwrap();
    let print_panic = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let payload = panic.payload();
        if !payload.is::<Planned>() && !text_of(payload).is_some_and(fault::excuses) {
            fault::lift_limits();
            print_panic(panic);
            print_replay(options, "failed");
            std::process::exit(1);
        }
    }));
}

/// Calls `run` on another OS thread. It says when it begins each round.
pub(crate) fn supervise(options: Options, run: impl FnOnce(&dyn Fn(u64)) + Send + 'static) {
    let (pulse, pulses) = mpsc::channel();
    let director = std::thread::spawn(move || {
        run(&|round| {
            ROUND.store(round, Relaxed);
            pulse.send(()).unwrap();
        });
    });
    loop {
        match pulses.recv_timeout(options.patience) {
            Ok(()) => {}
            Err(mpsc::RecvTimeoutError::Timeout) => report_hang(options),
            Err(mpsc::RecvTimeoutError::Disconnected) => break,
        }
    }
    director.join().expect("the rounds were cut short");
}

fn report_hang(options: Options) -> ! {
    fault::lift_limits();
    print_replay(options, "hangs");
    // The dump may hang too.
    // SAFETY: the call takes no pointer.
    unsafe { libc::alarm(60) };
    if let Some(runtime) = &*RUNTIME.lock().unwrap() {
        eprintln!("\nThe round's runtime: {}", runtime.dump());
    }
    eprintln!("\nThe default runtime: {}", vt::dump());
    std::process::exit(1)
}

fn print_replay(options: Options, outcome: &str) {
    let round = Some(ROUND.load(Relaxed)).filter(|&round| round > 0);
    let round = round.or(options.round);
    let (replay, seconds) = (Options { round, ..options }, options.duration.as_secs());
    eprintln!(
        "\nstress: the run {outcome}. The OS decides how threads meet, so this repeats it:\n    \
         cargo stress {replay} --seconds {seconds}"
    );
}
