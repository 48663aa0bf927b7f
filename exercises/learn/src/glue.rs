//! Writes the crate root that joins an answer to the project's tests.
//!
//! The answer is included once in each *world*: a module that decides what
//! `super::sync` and `super::given` mean. So one small compilation covers the
//! ordinary tests, the loom models and every planted fault, with no `cfg`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::catalog::{Exercise, Fault, Tier};
use crate::files;

/// The tests that the grader runs on either side of the real one. The harness
/// goes in alphabetical order.
pub(crate) const BRACKETS: [&str; 2] = ["a_begin", "z_end"];

const PLAIN_SHIM: &str = "use support::plain::{cell, hint, sync, thread};";
const LOOM_SHIM: &str = "use learn_model::{cell, hint, model, model_bounded, sync, thread};";
const RIGHT_CODE_TEST: &str = "#[test] fn passes_on_the_right_code() { exercise::models() }\n";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The learner's own `cargo test` and editor.
    Cargo,
    Debug,
    /// Leaves out the models, which gain nothing from optimisation.
    Release,
}

/// The crate's files, as pairs of a name and a text. The root is `lib.rs`, and
/// `answer` is absolute or relative to it.
pub(crate) fn generate(
    exercise: &Exercise,
    answer: &Path,
    purpose: Purpose,
) -> Result<Vec<(String, String)>> {
    let mut generated = Vec::new();
    let mut root = String::from("//! Written by `cargo learn`. Edits here are lost.\n");
    root += "#![allow(clippy::duplicate_mod)]\n";
    let mut locate = |name: &str| match exercise.file(name) {
        // rust-analyzer follows only relative paths that stay inside the package.
        Some(path) if purpose == Purpose::Cargo => {
            generated.push((name.to_owned(), files::read(&path)?));
            anyhow::Ok(Some(PathBuf::from(name)))
        }
        path => Ok(path),
    };
    let (given, tests) = (locate("given.rs")?, locate("tests.rs")?);
    let models = locate("models.rs")?;
    let world = |name: &str, shim: &str, given: Option<&Path>, tests: &str| {
        let given = given.map_or_else(String::new, |path| include("pub mod given", path));
        let answer = include("pub mod exercise", answer);
        let body = format!("#[allow(unused_imports)]\n{shim}\n{given}{answer}{tests}");
        format!("#[path = \".\"]\npub mod {name} {{\n{body}}}\n")
    };

    if let Some(tests) = tests {
        let tests = include("#[cfg(test)] mod tests", &tests);
        root += &world("plain", PLAIN_SHIM, given.as_deref(), &tests);
    }
    if exercise.uses_loom() && purpose != Purpose::Release {
        let mut tests = models.map_or_else(String::new, |m| include("#[cfg(test)] mod models", &m));
        if !exercise.meta.fault.is_empty() {
            tests += RIGHT_CODE_TEST;
        }
        root += &world("modelled", LOOM_SHIM, given.as_deref(), &tests);

        for fault in &exercise.meta.fault {
            let name = &fault.name;
            let right = files::read(&exercise.folder.join("given.rs"))?;
            let faulty = fault.edits.apply(&right);
            let faulty = faulty.with_context(|| format!("in the fault `{name}`"))?;
            let file = format!("{name}.given.rs");
            let test = fault_test(fault);
            // A fault may well leave something unused.
            root += "#[allow(warnings)]\n";
            let module = format!("fault_{name}");
            root += &world(&module, LOOM_SHIM, Some(Path::new(&file)), &test);
            generated.push((file, faulty));
        }
    }
    if purpose != Purpose::Cargo {
        let [begin, end] = BRACKETS;
        root += &format!("#[test] fn {begin}() {{ support::grader::begin() }}\n");
        root += &format!("#[test] fn {end}() {{ support::grader::end() }}\n");
    }
    generated.push(("lib.rs".into(), root));
    Ok(generated)
}

fn fault_test(Fault { name, why, .. }: &Fault) -> String {
    format!("#[test] fn catches_{name}() {{ learn_model::catches({why:?}, exercise::models) }}\n")
}

/// The text of the tests, in the author's order, and then of those that are generated.
pub(crate) fn source_of_tests(exercise: &Exercise) -> Result<String> {
    let written = ["tests.rs", "models.rs"]
        .into_iter()
        .filter_map(|name| exercise.file(name));
    let mut source = written
        .map(|path| files::read(&path))
        .collect::<Result<String>>()?;
    source += RIGHT_CODE_TEST;
    source.extend(exercise.meta.fault.iter().map(fault_test));
    Ok(source)
}

fn include(declaration: &str, path: &Path) -> String {
    format!("#[path = {:?}]\n{declaration};\n", path.to_string_lossy())
}

/// The first tier that runs the test at this path. `None` for a test that earns
/// nothing, such as one that the learner wrote.
pub(crate) fn tier_of(path: &str) -> Result<Option<Tier>> {
    Ok(match path.split("::").collect::<Vec<_>>()[..] {
        ["plain", "tests", "behaviour", _] => Some(Tier::Behaviour),
        ["plain", "tests", "edge", _] => Some(Tier::Edge),
        ["plain", "tests", "release", _] => Some(Tier::Release),
        ["plain", "tests", ..] => {
            anyhow::bail!("`{path}` must be directly in `mod behaviour`, `edge` or `release`")
        }
        [_, "models", ..] | [_, _] => Some(Tier::Loom),
        _ => None,
    })
}
