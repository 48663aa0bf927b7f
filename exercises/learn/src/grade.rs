//! Grades one answer, tier by tier.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use tempfile::TempDir;

use crate::catalog::{self, Exercise, Limits, Tier};
use crate::compile::{Compiler, Rejected};
use crate::files;
use crate::glue::{self, Purpose};
use crate::run::{self, Budget, Class, Outcome, Verdict};

#[derive(Serialize)]
pub(crate) struct Report {
    pub(crate) score: u32,
    pub(crate) max_score: u32,
    pub(crate) tiers: Vec<TierReport>,
    pub(crate) failure: Option<Failure>,
    /// The name of every test in the programs that were built.
    #[serde(skip)]
    pub(crate) tests: BTreeSet<String>,
}

#[derive(Serialize)]
pub(crate) struct TierReport {
    pub(crate) name: Tier,
    pub(crate) status: Status,
    pub(crate) score: u32,
    pub(crate) max_score: u32,
    /// Why the tier was skipped, or how many of its tests passed.
    pub(crate) note: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    Passed,
    Failed,
    Skipped,
}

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
    tests: Vec<Test>,
    _folder: TempDir,
}

/// Grades `answer`. The first test to fail ends the grading: it is the one to
/// think about next, and a tier's points are all or nothing.
pub(crate) fn grade(compiler: &Compiler, exercise: &Exercise, answer: &Path) -> Result<Report> {
    let mut report = Report::skipped(exercise, "an earlier check failed");
    let mut debug = None;
    for entry in &mut report.tiers {
        let tier = entry.name;
        let slot = if tier == Tier::Release {
            &mut None
        } else {
            &mut debug
        };
        let program = match slot {
            Some(program) => program,
            None => match Program::build(compiler, exercise, answer, tier == Tier::Release)? {
                Ok(program) => slot.insert(program),
                Err(failure) => {
                    (entry.status, entry.note) = (Status::Failed, "no test could run".into());
                    report.failure = Some(Failure { tier, ..failure });
                    break;
                }
            },
        };
        let names = program.tests.iter().map(|test| test.name.clone());
        report.tests.extend(names);
        report.failure = program.run_tier(entry)?;
        report.score += entry.score;
        if report.failure.is_some() {
            break;
        }
    }
    Ok(report)
}

impl Report {
    /// The report on an answer of which nothing was checked.
    pub(crate) fn skipped(exercise: &Exercise, reason: &str) -> Self {
        let skipped = |(&name, &max_score)| TierReport {
            name,
            status: Status::Skipped,
            score: 0,
            max_score,
            note: reason.into(),
        };
        Self {
            score: 0,
            max_score: exercise.max_score(),
            tiers: exercise.meta.points.iter().map(skipped).collect(),
            failure: None,
            tests: BTreeSet::new(),
        }
    }

    pub(crate) fn passed(&self) -> bool {
        self.tiers.iter().all(|tier| tier.status == Status::Passed)
    }
}

impl Program {
    pub(crate) fn build(
        compiler: &Compiler,
        exercise: &Exercise,
        answer: &Path,
        release: bool,
    ) -> Result<Result<Self, Failure>> {
        let folder = scratch()?;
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

    fn run_tier(&self, entry: &mut TierReport) -> Result<Option<Failure>> {
        let tier = entry.name;
        let in_tier =
            |test: &&Test| test.tier == tier || (tier == Tier::Release && test.tier < tier);
        let tests: Vec<_> = self.tests.iter().filter(in_tier).collect();
        let mut skipped = tests.is_empty().then(|| "it has no tests".to_owned());
        for (index, test) in tests.iter().enumerate() {
            let Outcome { verdict, output } = self.run(test)?;
            match verdict {
                Verdict::Passed => {}
                Verdict::Skipped(reason) => skipped = Some(format!("{}: {reason}", test.name)),
                Verdict::Failed(class, message) => {
                    entry.status = Status::Failed;
                    entry.note = format!("at test {} of {}", index + 1, tests.len());
                    return Ok(Some(Failure {
                        class,
                        tier,
                        test: Some(test.name.clone()),
                        message,
                        output,
                    }));
                }
            }
        }
        entry.note = skipped.unwrap_or_else(|| {
            (entry.status, entry.score) = (Status::Passed, entry.max_score);
            format!("{0} of {0} tests", tests.len())
        });
        Ok(None)
    }
}

/// A folder inside `target`, where programs may be run, as in `/tmp` they may not.
pub(crate) fn scratch() -> Result<TempDir> {
    let parent = env::current_exe()?.with_file_name("learn-scratch");
    let create = || fs::create_dir_all(&parent).and_then(|()| tempfile::tempdir_in(&parent));
    create().with_context(|| format!("cannot write in {}", files::shown(&parent)))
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
    let mut source = String::new();
    for path in ["tests.rs", "models.rs"]
        .iter()
        .filter_map(|f| exercise.file(f))
    {
        source += &files::read(&path)?;
    }
    source += "fn passes_on_the_right_code(";
    source.extend(
        exercise
            .meta
            .fault
            .iter()
            .map(|f| format!("fn catches_{}(", f.name)),
    );
    tests.sort_by_key(|test| source.find(&format!("fn {}(", test.name)));
    Ok(tests)
}
