//! The checks, in the order they run: the quickest to fail comes first. Each that is
//! more than a command or two has a module of its own.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace::{CRATES, RACE, workspace_features};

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
        name: "layers",
        about: "each of the library's modules uses only those before it",
        run: crate::layers::check,
    },
    Step {
        name: "clippy",
        about: "clippy on all targets, warnings denied",
        run: crate::clippy::check,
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
        name: "bound",
        about: "the library's tests again, with every thread bound to an OS thread",
        run: bound,
    },
    Step {
        name: "no-features",
        about: "without its default features, the library intercepts nothing and stays sound",
        run: no_features,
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
        run: crate::release::run,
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
        name: "crates",
        about: "published crates wait as the guide's table says, against real servers",
        run: crate::crates::run,
    },
    Step {
        name: "gdb",
        about: "gdb's `vt threads` lists the parked threads with their stacks",
        run: crate::gdb::check,
    },
    Step {
        name: "glibc",
        about: "the tests of thread-local switching, on five releases of glibc",
        run: crate::glibc::run,
    },
    Step {
        name: "valgrind",
        about: "the same tests, under valgrind",
        run: crate::valgrind::run,
    },
    Step {
        name: "platforms",
        about: "`glibc`, `valgrind`, and the same tests on aarch64 under qemu",
        run: crate::platforms::run,
    },
    Step {
        name: "gvisor",
        about: "the library's tests under gVisor, with no network but loopback",
        run: crate::gvisor::run,
    },
    Step {
        name: "sanitizer",
        about: "the library's tests and the stress run, under AddressSanitizer (Linux)",
        run: crate::sanitizer::run,
    },
];

fn fmt(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo fmt {CRATES} --check").run()?;
    Ok(cmd!(sh, "cargo fmt {RACE} --all --check").run()?)
}

fn doc(sh: &Shell) -> Result<()> {
    let features = workspace_features();
    let doc = cmd!(sh, "cargo doc --locked --workspace --no-deps {features...}");
    Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

fn test(sh: &Shell) -> Result<()> {
    let features = workspace_features();
    Ok(cmd!(
        sh,
        "cargo test --locked --no-fail-fast --workspace --exclude final-runtime-loom {features...}"
    )
    .run()?)
}

/// It selects the same packages as `test`, so that most of that build serves.
fn bound(sh: &Shell) -> Result<()> {
    let features = workspace_features();
    let test = cmd!(
        sh,
        "cargo test --locked --workspace --exclude final-runtime-loom {features...} --test runtime --test intercept"
    );
    Ok(test.env("VT_BOUND", "1").run()?)
}

fn no_features(sh: &Shell) -> Result<()> {
    let options = [
        "--locked",
        "--package=final-runtime",
        "--no-default-features",
    ];
    cmd!(sh, "cargo clippy {options...} -- -D warnings").run()?;
    cmd!(sh, "cargo test {options...} --test intercept").run()?;
    let soundness = ["--test=runtime", "--", "thread_locals::", "c_library::"];
    Ok(cmd!(sh, "cargo test {options...} {soundness...}").run()?)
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
