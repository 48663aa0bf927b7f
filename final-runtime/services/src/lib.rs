//! What the programs in `src/bin` share: how they start and end, an accept loop, and
//! just enough HTTP. The guide's page "Real crates" describes each program.

pub mod http;
pub mod server;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use final_runtime as vt;

/// How long a thread that outlives its program has to notice that it is cancelled.
const GRACE: Duration = Duration::from_secs(10);

/// Runs `program` on a virtual thread, and reports each time that a carrier is pinned.
pub fn run(usage: &'static str, program: fn(Options) -> Result<()>) -> ExitCode {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        println!("{usage}");
        return ExitCode::SUCCESS;
    }
    let Err(error) = run_to_the_end(move || program(Options(arguments))) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run_to_the_end(program: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    // Each connection is a descriptor, and shells often allow only 1,024.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let settings = vt::Runtime::builder().on_pinned(|event| eprintln!("{event}"));
    let runtime = settings.build()?;
    runtime.run(program)?;
    eprintln!("pinned events: {}", runtime.metrics().pinned_events);
    let outcome = runtime.shutdown(GRACE);
    ensure!(outcome.is_clean(), "{outcome}");
    Ok(())
}

/// Writes a line on standard error. `eprintln!` would pin the carrier if a pipe were full.
pub fn log(line: impl Display) {
    let _ = vt::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// A program's command line.
pub struct Options(pico_args::Arguments);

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
