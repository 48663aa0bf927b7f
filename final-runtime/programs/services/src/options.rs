//! Taking options from the command line.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail};

/// A program's command line.
pub struct Options(pub(crate) pico_args::Arguments);

impl Options {
    /// Takes the value of the option `name`, if it was given.
    pub fn optional<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.0.opt_value_from_str(name).context(name)
    }

    /// Takes the value of the option `name`.
    pub fn required<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<T> {
        let value = self.optional(name)?;
        value.with_context(|| format!("{name} is missing; see --help"))
    }

    /// Takes `--deadline`, the milliseconds that one request may last.
    pub fn deadline(&mut self) -> Result<Duration> {
        let milliseconds = self.optional("--deadline")?.unwrap_or(10_000);
        Ok(Duration::from_millis(milliseconds))
    }

    /// Fails if anything has not been taken.
    pub fn finish(self) -> Result<()> {
        match self.0.finish().first() {
            Some(extra) => bail!("{extra:?} is not an option; see --help"),
            None => Ok(()),
        }
    }
}
