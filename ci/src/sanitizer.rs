//! The library's tests, and the stress run, under AddressSanitizer and its leak check.
//!
//! Do not run it beside another stress run. That makes the OS reuse thread ids quickly, and the leak
//! check reports false leaks for a thread whose id has been used before.

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::workspace::FEATURES;

/// Only the heap is checked. Freezing copies frames whole, and would trip over the poisoned
/// gaps that the sanitizer puts between a function's locals.
const RUSTFLAGS: &str = "-Zsanitizer=address -Cllvm-args=-asan-stack=0";

/// Faults go to the library's handler and to std's, which some tests are about.
const OPTIONS: &str = "handle_segv=0:handle_sigbus=0:use_sigaltstack=0";

const LEFT_OUT: &[&str] = &[
    // They measure memory, and the sanitizer holds on to what is freed.
    "memory::",
    "lifecycle::dropped_runtimes_leave_no",
    // They run programs that this step does not build.
    "examples::",
];

const WITHOUT_THE_LEAK_CHECK: &[&str] = &[
    // The check needs a descriptor.
    "no_descriptors_left",
    // It does not look at a parked thread's stack.
    "the_process_ends_cleanly_under_live_threads",
    "guide::start::first_program",
    // They leak on purpose.
    "a_forgotten_handle_does_not",
    "standard_streams_are_never_made_non_blocking",
    // They run the others again, these among them.
    "::again_on_compact_threads",
];

pub(crate) fn run(sh: &Shell) -> Result<()> {
    // With a target, build scripts and macros are built without the sanitizer.
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    let cargo = |command: &str| -> Cmd<'_> {
        cmd!(sh, "cargo {command} --locked --target {host}")
            // Sanitizers are unstable, but stable Rust ships their runtimes.
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUSTFLAGS", RUSTFLAGS)
            .env("ASAN_OPTIONS", OPTIONS)
    };
    let tests = || cargo("test").args(["--package=final-runtime", FEATURES, "--test=runtime"]);

    let skipped = LEFT_OUT.iter().chain(WITHOUT_THE_LEAK_CHECK);
    let skipped = skipped.flat_map(|test| ["--skip", test]);
    tests().args(["--lib", "--"]).args(skipped).run()?;
    let rest = tests().arg("--").args(WITHOUT_THE_LEAK_CHECK);
    rest.env("LSAN_OPTIONS", "detect_leaks=0").run()?;

    let stress = cargo("run").args(["--package=stress", "--", "--seconds", "20"]);
    Ok(stress.run()?)
}
