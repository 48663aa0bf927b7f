//! `std::process`.

use super::api::io::{self, ErrorKind::*, Write};
use super::api::os::unix::process::{CommandExt, ExitStatusExt};
use super::api::process::{Command, Stdio};
use super::api::{fs, thread};
use super::check;
use crate::harness::{error_kind, noise, read_all, scratch};

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

#[test]
fn output_collects_both_streams_however_full_they_get() {
    check(|| {
        let script = "head -c 200000 /dev/zero >&2; head -c 300000 /dev/zero; cat; exit 3";
        let output = shell(script).output().unwrap();
        assert_eq!((output.stdout.len(), output.stderr.len()), (300_000, 200_000));
        assert_eq!(output.status.code(), Some(3));
    });
}

#[test]
fn output_respects_chosen_streams_and_leaves_the_others_unchosen() {
    check(|| {
        let mut command = shell("echo gone; echo kept >&2");
        let output = command.stdout(Stdio::null()).output().unwrap();
        assert_eq!((&*output.stdout, &*output.stderr), (&b""[..], &b"kept\n"[..]));

        let mut command = shell(":");
        command.output().unwrap();
        let child = command.spawn().unwrap();
        assert!(child.stdin.is_none() && child.stdout.is_none() && child.stderr.is_none());
        assert!(child.wait_with_output().unwrap().status.success());
    });
}

#[test]
fn children_form_a_pipeline() {
    check(|| {
        let mut first = shell("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let between = first.stdout.take().unwrap();
        let second = shell("cat").stdin(between).stdout(Stdio::piped()).spawn().unwrap();
        let mut input = first.stdin.take().unwrap();
        thread::spawn(move || input.write_all(&noise(1 << 20)));
        let output = second.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout == noise(1 << 20));
        assert!(first.wait().unwrap().success());
    });
}

#[test]
fn one_pipe_serves_as_both_outputs_and_a_file_as_input() {
    check(|| {
        let directory = scratch();
        let path = directory.path().join("input");
        fs::write(&path, noise(200_000)).unwrap();
        let (reader, writer) = io::pipe().unwrap();
        let mut command = shell("cat; printf ! >&2");
        command.stdin(fs::File::open(&path).unwrap());
        let mut child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        drop(command);
        assert!(read_all(reader) == [&noise(200_000)[..], b"!"].concat());
        assert!(child.wait().unwrap().success());
    });
}

#[test]
fn wait_closes_the_input_and_can_be_repeated() {
    check(|| {
        let mut child = shell("cat; exit 7").stdin(Stdio::piped()).spawn().unwrap();
        assert_eq!(child.try_wait().unwrap(), None);
        let status = child.wait().unwrap();
        assert_eq!(status.code(), Some(7));
        assert_eq!((child.wait().unwrap(), child.try_wait().unwrap()), (status, Some(status)));
        child.kill().unwrap();
    });
}

#[test]
fn a_killed_child_reports_its_signal() {
    check(|| {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        assert_eq!(format!("{input:?}"), "ChildStdin { .. }");
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL));
        assert_eq!(error_kind(input.write_all(&vec![0; 1 << 20])), BrokenPipe);
    });
}

#[test]
fn a_child_gets_its_environment_directory_and_name() {
    check(|| {
        let mut command = shell("echo $0 $A $B ${C-unset} $PWD");
        command.env_clear().env("A", "1").envs([("B", "2"), ("C", "3")]).env_remove("C");
        command.current_dir("/").arg0("alias").process_group(0);
        assert_eq!(command.output().unwrap().stdout, b"alias 1 2 unset /\n");
        assert_eq!(command.get_program(), "/bin/sh");
        assert_eq!((command.get_args().len(), command.get_envs().len()), (2, 2));
        assert_eq!(command.get_current_dir().unwrap(), "/");
        assert_eq!(format!("{:?}", Command::new("a").arg("b c")), r#""a" "b c""#);
    });
}

#[test]
#[cfg_attr(qemu, ignore = "qemu's vfork is a fork, which hides the child's error")]
fn a_child_that_cannot_start_is_an_error() {
    check(|| {
        let missing = scratch().path().join("missing");
        assert_eq!(error_kind(Command::new(&missing).status()), NotFound);
        assert_eq!(error_kind(shell(":").current_dir(&missing).output()), NotFound);
        assert_eq!(error_kind(shell("a\0b").status()), InvalidInput);
        assert_eq!(Command::new("a\0b").exec().kind(), InvalidInput);
        let mut command = shell(":");
        // SAFETY: the closure makes no call at all.
        unsafe { command.pre_exec(|| Err(io::Error::from_raw_os_error(libc::EPERM))) };
        assert_eq!(error_kind(command.status()), PermissionDenied);
    });
}
