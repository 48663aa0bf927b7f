//! The checks, in the order they run: the quickest to fail comes first.

use std::process::{Child, Command, Stdio};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

pub(crate) struct Step {
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) run: fn(&Shell) -> Result<()>,
}

pub(crate) const STEPS: &[Step] = &[
    Step {
        name: "fmt",
        about: "rustfmt on all code",
        run: fmt,
    },
    Step {
        name: "clippy",
        about: "clippy on all targets, warnings denied",
        run: clippy,
    },
    Step {
        name: "doc",
        about: "rustdoc, warnings denied",
        run: doc,
    },
    Step {
        name: "test",
        about: "the workspace's tests, in debug",
        run: test,
    },
    Step {
        name: "loom",
        about: "the library's protocols, under loom",
        run: loom,
    },
    Step {
        name: "mutants",
        about: "loom catches each fault that is planted in those protocols",
        run: crate::mutants::run,
    },
    Step {
        name: "stress",
        about: "a random mix of the library's operations, with and without faults",
        run: crate::stress::run,
    },
    Step {
        name: "exercises",
        about: "starters and wrong answers fail, solutions pass and are tidy",
        run: exercises,
    },
    Step {
        name: "book",
        about: "the book's listings, links, figures and outputs",
        run: book,
    },
    Step {
        name: "abort",
        about: "the library runs with `panic = \"abort\"`",
        run: crate::abort::check,
    },
    Step {
        name: "package",
        about: "a new project runs the README's example, from the package and from git",
        run: crate::package::check,
    },
    Step {
        name: "release",
        about: "the library's tests, optimised with fat LTO",
        run: release,
    },
];

/// Steps that plain `cargo ci` leaves out, because they take long or need more than Rust.
pub(crate) const ON_REQUEST: &[Step] = &[
    Step {
        name: "arm-library",
        about: "the library's tests on aarch64 Linux, under qemu",
        run: crate::targets::arm_library,
    },
    Step {
        name: "arm-course",
        about: "the chapters' and the solutions' tests, in the same way",
        run: crate::targets::arm_course,
    },
    Step {
        name: "macos",
        about: "all code type-checks for macOS",
        run: crate::targets::macos,
    },
    Step {
        name: "sanitizer",
        about: "the library's tests and the stress run, under AddressSanitizer (Linux)",
        run: crate::sanitizer::run,
    },
];

/// The steps turn these on, so that one build serves. The release tests run without.
pub(crate) const FEATURES: &str = "--features=final-runtime/tokio,final-runtime/tracing";

/// The race is a workspace of its own, which `--workspace` does not reach.
const RACE: &str = "--manifest-path=final-runtime/race/Cargo.toml";

fn fmt(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    Ok(cmd!(sh, "cargo fmt {RACE} --all --check").run()?)
}

fn clippy(sh: &Shell) -> Result<()> {
    clippy_on_both_workspaces(sh, &[])?;
    guides_clippy_configuration(sh)
}

pub(crate) fn clippy_on_both_workspaces(sh: &Shell, options: &[&str]) -> Result<()> {
    let clippy = cmd!(
        sh,
        "cargo clippy --locked --workspace --all-targets {FEATURES} {options...}"
    );
    clippy.args(["--", "-D", "warnings"]).run()?;
    // In the same target folder, it reuses what the two have in common.
    let race = cmd!(sh, "cargo clippy --locked {RACE} --workspace {options...}");
    let race = race.arg("--config=build.target-dir='target'");
    Ok(race.args(["--", "-D", "warnings"]).run()?)
}

/// Each entry of the `clippy.toml` that the guide offers must flag its call.
fn guides_clippy_configuration(sh: &Shell) -> Result<()> {
    let (folder, scratch) = ("final-runtime/clippy", sh.create_temp_dir()?);
    let scratch = scratch.path();
    let check = cmd!(
        sh,
        "clippy-driver --edition=2024 --crate-type=lib --emit=metadata"
    );
    let check = check
        .arg("--out-dir")
        .arg(scratch)
        .env("CLIPPY_CONF_DIR", folder);
    let warnings = check
        .arg(format!("{folder}/blocking_calls.rs"))
        .read_stderr()?;
    let configuration = sh.read_file(format!("{folder}/clippy.toml"))?;
    for entry in configuration.split("path = \"").skip(1) {
        let path = entry.split('"').next().unwrap_or_default();
        let flagged = |kind| warnings.contains(&format!("disallowed {kind} `{path}`"));
        ensure!(
            flagged("method") || flagged("type"),
            "clippy does not flag {path}"
        );
    }
    Ok(())
}

fn doc(sh: &Shell) -> Result<()> {
    let doc = cmd!(sh, "cargo doc --locked --workspace --no-deps {FEATURES}");
    Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

fn test(sh: &Shell) -> Result<()> {
    Ok(cmd!(
        sh,
        "cargo test --locked --workspace --exclude final-runtime-loom {FEATURES}"
    )
    .run()?)
}

const RELEASE_TESTS: [&str; 6] = [
    "test",
    "--locked",
    "--package=final-runtime",
    "--profile=fat-lto",
    "--lib",
    "--test=runtime",
];

fn release(sh: &Shell) -> Result<()> {
    // The examples' tests need them built, and are served by the debug run.
    Ok(cmd!(sh, "cargo {RELEASE_TESTS...} -- --skip examples::").run()?)
}

/// Fat LTO keeps one core busy for minutes, so its build starts while earlier steps run.
/// Whatever goes wrong with it, the `release` step meets again and reports.
pub(crate) fn start_release_build(sh: &Shell) -> Result<Child> {
    let mut build = Command::from(cmd!(sh, "cargo {RELEASE_TESTS...} --no-run"));
    Ok(build.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?)
}

fn loom(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo test --locked --package final-runtime-loom").run()?)
}

fn book(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo book check").run()?)
}

fn exercises(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo learn verify").run()?)
}
