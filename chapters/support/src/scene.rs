//! Chooses which scenes of a demo to play, from the command line.

use std::env;
use std::process::{Command, ExitCode};

/// What a scene prints on stdout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// The same text on every run.
    Exact,
    /// The same text unless the machine stalls, since it shows the effect of a delay.
    Timed,
    /// Text that depends on the machine or on timing.
    Varies,
    /// Measurements, as CSV with a header.
    Csv,
    /// A recorded trace, as JSON lines.
    Trace,
    /// The scene crashes or runs until stopped, so it plays only when named.
    OnRequest,
}

/// A scene's name, what it prints, and its code.
pub type Scene = (&'static str, Output, fn());

/// Plays the scene named on the command line, or with no argument all that end by
/// themselves. `--list` prints each scene's name and [`Output`].
pub fn play(scenes: &[Scene]) -> ExitCode {
    let arguments = env::args_os().skip(1).map(|a| a.to_string_lossy().into_owned());
    let wanted = arguments.collect::<Vec<_>>().join(" ");
    if wanted.is_empty() {
        return play_all(scenes);
    }
    if wanted == "--list" {
        for (name, output, _) in scenes {
            println!("{name} {output:?}");
        }
    } else if let Some((_, _, scene)) = scenes.iter().find(|s| s.0 == wanted) {
        scene();
    } else {
        let names: Vec<_> = scenes.iter().map(|scene| scene.0).collect();
        eprintln!("error: no scene {wanted:?}; the scenes are: {}", names.join(", "));
        return ExitCode::from(2);
    }
    ExitCode::SUCCESS
}

/// Gives each scene a process, so that one's stuck threads or used memory cannot
/// change what the next one shows.
fn play_all(scenes: &[Scene]) -> ExitCode {
    let demo = env::current_exe().expect("cannot find the demo's executable");
    for (name, _, _) in scenes.iter().filter(|scene| scene.1 != Output::OnRequest) {
        println!("== {name} ==");
        let status = Command::new(&demo).arg(name).status();
        let status = status.expect("cannot start the demo's executable");
        if !status.success() {
            eprintln!("error: scene {name} failed: {status}");
            return ExitCode::FAILURE;
        }
        println!();
    }
    ExitCode::SUCCESS
}
