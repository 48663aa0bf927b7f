//! Commands that run to their end.

use std::process::{Command, Output};

/// curl, deaf to the user's settings. It prints each body and then its status.
pub(crate) fn curl() -> Command {
    let mut curl = Command::new("curl");
    curl.args(["--disable", "--no-progress-meter", "--noproxy", "*"]);
    curl.args(["--max-time", "120", "--write-out", "%{http_code}\n"]);
    curl
}

pub(crate) fn output_of(command: &mut Command) -> Output {
    let output = command.output();
    output.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
}

#[track_caller]
pub(crate) fn stdout_of(command: &mut Command) -> String {
    let output = output_of(command);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// What a command that must fail says about it.
#[track_caller]
pub(crate) fn complaint_of(command: &mut Command) -> String {
    let output = output_of(command);
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}
