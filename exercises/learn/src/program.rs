//! An answer, built together with the project's tests.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use tempfile::TempDir;

use crate::catalog::{self, Exercise, Limits, Tier};
use crate::compile::{Compiler, Rejected};
use crate::files;
use crate::glue::{self, Purpose};
use crate::run::{self, Budget, Class, Outcome};

/// Why an answer did not build, or how it failed a test.
#[derive(Serialize)]
pub(crate) struct Failure {
    pub(crate) class: Class,
    pub(crate) tier: Tier,
    /// `None` if no test could run.
    pub(crate) test: Option<String>,
    pub(crate) message: String,
    pub(crate) output: String,
}

pub(crate) struct Test {
    pub(crate) name: String,
    /// The first tier that runs it. The release tier reruns the two before it.
    pub(crate) tier: Tier,
    path: String,
}

/// An answer that compiled.
pub(crate) struct Program {
    path: PathBuf,
    limits: Limits,
    /// In the order of their source.
    pub(crate) tests: Vec<Test>,
    _folder: TempDir,
}

impl Program {
    pub(crate) fn build(
        compiler: &Compiler,
        exercise: &Exercise,
        answer: &Path,
        release: bool,
    ) -> Result<Result<Self, Failure>> {
        let folder = files::scratch()?;
        let purpose = if release {
            Purpose::Release
        } else {
            Purpose::Debug
        };
        let objection = match files::read(answer) {
            Ok(source) => exercise.objection(&source),
            Err(error) => Some(format!("{error:#}\nRust source must be saved as UTF-8.")),
        };
        let built = match objection {
            Some(objection) => Err(Rejected(objection)),
            None => compiler.build(exercise, answer, purpose, folder.path())?,
        };
        let failure = |class, message| Failure {
            class,
            tier: Tier::Behaviour,
            test: None,
            message,
            output: String::new(),
        };
        let path = match built {
            Ok(path) => path,
            Err(Rejected(message)) => return Ok(Err(failure(Class::CompileError, message))),
        };
        let limits = exercise.meta.limits;
        let Some(paths) = run::list(&path, budget(limits, Tier::Behaviour))? else {
            return Ok(Err(failure(
                Class::Crash,
                "The program failed before any test began.".into(),
            )));
        };
        Ok(Ok(Self {
            tests: arrange(exercise, paths)?,
            path,
            limits,
            _folder: folder,
        }))
    }

    pub(crate) fn find(&self, name: &str) -> Result<&Test> {
        let Some(test) = self.tests.iter().find(|test| test.name == name) else {
            let names = self.tests.iter().map(|test| test.name.as_str());
            let suggestion = catalog::suggest(name, names);
            bail!("there is no test `{name}`.{suggestion}");
        };
        Ok(test)
    }

    pub(crate) fn run(&self, test: &Test) -> Result<Outcome> {
        run::test(&self.path, &test.path, budget(self.limits, test.tier))
    }
}

fn budget(limits: Limits, tier: Tier) -> Budget {
    let cpu = match tier {
        Tier::Loom => limits.loom_cpu_seconds,
        _ => limits.cpu_seconds,
    };
    Budget {
        cpu: Duration::from_secs(cpu.into()),
        idle: Duration::from_secs(limits.idle_seconds.into()),
        memory: u64::from(limits.memory_mib) << 20,
    }
}

/// Picks out the project's tests, and puts them in order.
fn arrange(exercise: &Exercise, paths: Vec<String>) -> Result<Vec<Test>> {
    let mut tests: Vec<Test> = Vec::new();
    for path in paths {
        let Some(tier) = glue::tier_of(&path)? else {
            continue;
        };
        let name = path.rsplit("::").next().unwrap_or(&path).to_owned();
        let unique = tests.iter().all(|test| test.name != name);
        ensure!(unique, "two tests are named `{name}`");
        let scored = exercise.meta.points.contains_key(&tier);
        ensure!(scored, "`{name}` would never run: `points` has no `{tier}`");
        tests.push(Test { name, tier, path });
    }

    // The harness lists them by name, but authors put the simplest first.
    let source = glue::source_of_tests(exercise)?;
    tests.sort_by_key(|test| source.find(&format!("fn {}(", test.name)));
    Ok(tests)
}
