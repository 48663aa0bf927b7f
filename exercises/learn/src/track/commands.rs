//! What `cargo learn build` and its commands do.

use std::cell::OnceCell;
use std::env;
use std::path::Path;

use anyhow::{Result, bail};
use clap::Subcommand;

use super::check::{Suite, not_built};
use super::home::{Home, count_through};
use super::reference::{self, Sources};
use super::workshop::{Libraries, Workshop};
use super::{Stage, Stop, Track, race};
use crate::run::Verdict;
use crate::ui::track as ui;
use crate::{alias, chapters, files};

/// A STAGE is an ID, a number, or a chapter (ch04) for its first stage. Without one,
/// a command takes the first stage that you have not passed.
#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the stages
    List,
    /// Print a stage's statement
    Show { stage: Option<String> },
    /// Grade a stage and all before it; the exit status is 0 only if they pass
    Check {
        stage: Option<String>,
        /// Replay only this test of the stage, with all its output
        #[arg(long, value_name = "NAME")]
        test: Option<String>,
    },
    /// Give the next of a stage's three hints
    Hint { stage: Option<String> },
    /// Print the reference's files for a stage; your crate is left alone
    Solution { stage: Option<String> },
    /// Begin at a stage, with the reference for all before it; your code goes to a backup
    Start { stage: String },
    /// Measure your finished runtime beside OS threads and final-runtime
    Race {
        /// How many clients are connected at once
        #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=25_000))]
        connections: u32,
    },
}

pub(crate) struct Learner {
    pub(crate) track: Track,
    pub(crate) home: Home,
    libraries: OnceCell<Libraries>,
}

impl Learner {
    /// Runs the command, and says whether what it checked passed.
    pub(crate) fn run(work: &Path, command: Option<Command>) -> Result<bool> {
        let learner = Self {
            track: Track::load()?,
            home: Home::new(work),
            libraries: OnceCell::new(),
        };
        let is_new = !learner.home.exists();
        if is_new && !matches!(command, Some(Command::Start { .. })) {
            learner.home.create(&reference::assemble(
                &learner.track,
                0,
                files::root(),
                None,
            )?)?;
            ui::created(&learner.home.folder);
        }
        alias::write(files::root(), work)?;

        let stage = |typed: Option<String>| match typed {
            Some(typed) => learner.track.find(&typed),
            None => learner.current(),
        };
        match command {
            None if crate::ui::is_interactive() => ui::watch(&learner)?,
            None => {
                let stage = learner.current()?;
                learner.show(stage);
                return if is_new {
                    Ok(true)
                } else {
                    learner.check(stage)
                };
            }
            Some(Command::List) => learner.list()?,
            Some(Command::Show { stage: typed }) => learner.show(stage(typed)?),
            Some(Command::Check {
                stage: typed,
                test: None,
            }) => return learner.check(stage(typed)?),
            Some(Command::Check {
                stage: typed,
                test: Some(test),
            }) => return learner.replay(stage(typed)?, &test),
            Some(Command::Hint { stage: typed }) => learner.hint(stage(typed)?)?,
            Some(Command::Solution { stage: typed }) => learner.solution(stage(typed)?)?,
            Some(Command::Start { stage }) => learner.start(learner.track.find(&stage)?)?,
            Some(Command::Race { connections }) => learner.race(connections as usize)?,
        }
        Ok(true)
    }

    fn done(&self) -> Result<usize> {
        Ok(count_through(
            &self.track,
            self.home.state(&self.track)?.done.as_ref(),
        ))
    }

    /// The first stage that has not been passed, or else the last.
    pub(crate) fn current(&self) -> Result<&Stage> {
        Ok(self
            .track
            .stages
            .get(self.done()?)
            .unwrap_or(self.track.last()))
    }

    pub(crate) fn list(&self) -> Result<()> {
        let given = count_through(&self.track, self.home.state(&self.track)?.given.as_ref());
        ui::list(&self.track, given, self.done()?);
        Ok(())
    }

    pub(crate) fn show(&self, stage: &Stage) {
        ui::statement(&self.track, stage, &self.home.folder);
    }

    /// Builds the crate and the tests up to `stage`, and passes them to `action`.
    fn with_suite<T>(
        &self,
        stage: &Stage,
        action: impl FnOnce(&Suite) -> Result<T>,
    ) -> Result<Option<T>> {
        let libraries = match self.libraries.get() {
            Some(libraries) => libraries,
            None => {
                let built = Libraries::for_grading()?;
                self.libraries.get_or_init(|| built)
            }
        };
        let mut workshop = Workshop::new(libraries)?;
        workshop.cache_in(&env::current_exe()?.with_file_name("learn-incremental"));
        let stages = self.track.through(stage);
        let suite = match workshop.build_crate(&self.home.folder)? {
            Ok(()) => Suite::build(&workshop, stages, stages)?,
            Err(rejected) => Err((stage, not_built(rejected))),
        };
        match suite {
            Ok(suite) => action(&suite).map(Some),
            Err((blamed, stop)) => {
                ui::stopped(stage, blamed, &stop);
                Ok(None)
            }
        }
    }

    /// Grades `stage` first, since that is the likeliest to fail, and then those before it.
    pub(crate) fn check(&self, stage: &Stage) -> Result<bool> {
        let earlier = &self.track.stages[..stage.index];
        let run = |suite: &Suite| -> Result<Option<(&Stage, Stop)>> {
            if let Some(stop) = suite.run_stage(stage)? {
                return Ok(Some((stage, stop)));
            }
            ui::rerunning(suite.tests(stage)?.len(), earlier.len());
            suite.first_stop(earlier)
        };
        match self.with_suite(stage, run)? {
            None => return Ok(false),
            Some(Some((blamed, stop))) => {
                ui::stopped(stage, blamed, &stop);
                return Ok(false);
            }
            Some(None) => {}
        }
        self.home.update(&self.track, |state| {
            if count_through(&self.track, state.done.as_ref()) < stage.number() {
                state.done = Some(stage.id.clone());
            }
        })?;
        ui::passed(stage, self.track.stages.get(self.done()?));
        Ok(true)
    }

    fn replay(&self, stage: &Stage, test: &str) -> Result<bool> {
        let Some(outcome) = self.with_suite(stage, |suite| suite.replay(stage, test))? else {
            return Ok(false);
        };
        crate::ui::replay(test, &outcome);
        Ok(matches!(outcome.verdict, Verdict::Passed))
    }

    pub(crate) fn hint(&self, stage: &Stage) -> Result<()> {
        let seen = self.home.update(&self.track, |state| {
            let seen = state.hints.entry(stage.id.clone()).or_default();
            *seen = seen.saturating_add(1).min(stage.meta.hints.len());
            *seen
        })?;
        ui::hints(stage, seen);
        Ok(())
    }

    fn reference(&self, done: usize) -> Result<Sources> {
        reference::assemble(&self.track, done, chapters::reference()?, None)
    }

    /// Prints each file that the stage adds or changes. A stage that only makes an item
    /// public gets the files that define its items too.
    fn solution(&self, stage: &Stage) -> Result<()> {
        let (before, after) = (
            self.reference(stage.index)?,
            self.reference(stage.number())?,
        );
        let defines_item = |path: &str| {
            let mut modules = stage
                .meta
                .exports
                .iter()
                .filter_map(|item| item.split("::").next());
            modules.any(|module| path == format!("src/{module}.rs"))
        };
        for (path, text) in &after.0 {
            if before.0.get(path) != Some(text) || defines_item(path) {
                ui::file(path, text);
            }
        }
        Ok(())
    }

    fn start(&self, stage: &Stage) -> Result<()> {
        let backup = self.home.start(&self.reference(stage.index)?)?;
        let previous = self.track.stages[..stage.index]
            .last()
            .map(|previous| previous.id.clone());
        self.home.update(&self.track, |state| {
            (state.done, state.given) = (previous.clone(), previous)
        })?;
        ui::started(stage, &self.home.folder, backup.as_deref());
        self.show(stage);
        Ok(())
    }

    fn race(&self, connections: usize) -> Result<()> {
        if self.done()? < self.track.stages.len() {
            let stage = self.current()?;
            bail!(
                "the race needs every stage, and you are at stage {}, {}",
                stage.number(),
                stage.id
            );
        }
        crate::ui::note(
            "Building three servers with optimisation. The first time takes a few minutes.",
        );
        ui::race(
            connections,
            &race::race(&self.home.folder, connections, true)?,
        );
        Ok(())
    }
}
