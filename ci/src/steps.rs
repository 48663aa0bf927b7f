//! The checks, in the order they run: the quickest to fail comes first.

use anyhow::Result;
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
        name: "exercises",
        about: "starters and wrong answers fail, solutions pass and are tidy",
        run: exercises,
    },
    Step {
        name: "book",
        about: "the book's listings, links, figures and outputs",
        run: book,
    },
];

fn fmt(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo fmt --all --check").run()?)
}

fn clippy(sh: &Shell) -> Result<()> {
    let clippy = cmd!(sh, "cargo clippy --locked --workspace --all-targets");
    Ok(clippy.args(["--", "-D", "warnings"]).run()?)
}

fn doc(sh: &Shell) -> Result<()> {
    let doc = cmd!(sh, "cargo doc --locked --workspace --no-deps");
    Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

fn test(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo test --locked --workspace").run()?)
}

fn book(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo book check").run()?)
}

fn exercises(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo learn verify").run()?)
}
