//! The targets that an x86-64 Linux machine cannot run by itself.
//! CONTRIBUTING.md says what to install.

use std::env;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::clippy;
use crate::workspace::{FEATURES, target_folder};

pub(crate) fn arm_library(sh: &Shell) -> Result<()> {
    let library = ["--locked", "--package=final-runtime", FEATURES];
    Ok(arm_library_test(sh).args(library).run()?)
}

/// Returns `cargo test` under qemu, with the profile that suits the library's tests.
pub(crate) fn arm_library_test(sh: &Shell) -> Cmd<'_> {
    // Emulated and unoptimised too, the large tests would take several times as long.
    let optimised = ["final-runtime", "backtrace"]
        .map(|package| format!("--config=profile.dev.package.{package}.opt-level=1"));
    test_under_qemu(sh).args(optimised)
}

pub(crate) fn arm_course(sh: &Shell) -> Result<()> {
    let chapters = ["--locked", "--package=ch*"];
    test_under_qemu(sh).args(chapters).run()?;
    // The grader gives each test a process, so they do not expect company.
    let one_at_a_time = ["--workspace", "--", "--test-threads=1"];
    in_solutions(sh, || Ok(test_under_qemu(sh).args(one_at_a_time).run()?))
}

/// `cargo test` for aarch64 Linux. Its settings are variables, so that a test which
/// starts a program of its own can find the runner.
fn test_under_qemu(sh: &Shell) -> Cmd<'_> {
    let defaults = [
        ("LINKER", "aarch64-linux-gnu-gcc"),
        ("RUNNER", "qemu-aarch64 -L /usr/aarch64-linux-gnu"),
        // Has the tests that the emulator cannot serve ignored, each with its reason.
        ("RUSTFLAGS", "--cfg=qemu"),
    ];
    let settings = defaults.map(|(setting, default)| {
        let name = format!("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_{setting}");
        let value = env::var_os(&name).unwrap_or(default.into());
        (name, value)
    });
    let test = cmd!(sh, "cargo test --target=aarch64-unknown-linux-gnu");
    // qemu allocates through GLib, whose slice allocator can be locked in another thread
    // when a test forks. The child then never gets as far as `exec`. `malloc` has no such fault.
    let test = test.env("G_SLICE", "always-malloc");
    test.arg("--no-fail-fast").envs(settings)
}

/// Holds all code to clippy as it is compiled for macOS. Nothing is linked or run.
pub(crate) fn macos(sh: &Shell) -> Result<()> {
    let targets = [
        "--target=aarch64-apple-darwin",
        "--target=x86_64-apple-darwin",
    ];
    // Some dependencies compile C, which takes Apple's SDK and which only linking needs.
    let _no_c = ["TARGET_CC", "TARGET_AR"].map(|tool| sh.push_env(tool, "true"));
    clippy::on_both_workspaces(sh, &targets)?;
    in_solutions(sh, || {
        Ok(cmd!(sh, "cargo check --workspace --tests {targets...}").run()?)
    })
}

/// Calls `action` in a learner's workspace where each answer is the reference solution.
fn in_solutions(sh: &Shell, action: impl FnOnce() -> Result<()>) -> Result<()> {
    let work = env::current_exe()?.with_file_name("solutions");
    let lay_out = cmd!(sh, "cargo learn --work {work} list");
    lay_out.ignore_stdout().run()?;
    for exercise in sh.read_dir("exercises/catalog")? {
        let answer = work.join(exercise.file_name().unwrap_or_default());
        sh.copy_file(exercise.join("solution.rs"), answer.join("exercise.rs"))?;
    }

    // In the project's target folder, it reuses what the two have in common.
    let _shared = sh.push_env("CARGO_TARGET_DIR", target_folder(sh)?);
    let _inside = sh.push_dir(&work);
    action()
}
