//! Grades one answer, tier by tier.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::catalog::{Exercise, Tier};
use crate::compile::Compiler;
use crate::program::{Failure, Program, Test};
use crate::run::{Outcome, Verdict};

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
        report.failure = run_tier(program, entry)?;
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

/// Fills in `entry`, and gives the failure that ended the tier, if one did.
fn run_tier(program: &Program, entry: &mut TierReport) -> Result<Option<Failure>> {
    let tier = entry.name;
    let in_tier = |test: &&Test| test.tier == tier || (tier == Tier::Release && test.tier < tier);
    let tests: Vec<_> = program.tests.iter().filter(in_tier).collect();
    let mut skipped = tests.is_empty().then(|| "it has no tests".to_owned());
    for (index, test) in tests.iter().enumerate() {
        let Outcome { verdict, output } = program.run(test)?;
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
