//! Nothing that the learner has written or earned is lost.

use std::fs;

use crate::course::{ANSWER, Course, ID, META, RIGHT, SOLUTION};

const PROGRESS: &str = "work/progress.toml";

#[test]
fn reset_keeps_every_earlier_version() {
    let course = Course::new();
    let versions: [&[u8]; 2] = [b"// first\r\n", b"// not UTF-8: \xff"];
    for (number, version) in (1..).zip(versions) {
        course.write(ANSWER, version);
        course
            .learn(&["reset", ID])
            .expect(0, &[&format!("backup-{number}.rs")]);
        assert!(course.read(ANSWER).contains("todo!"));
    }
    course
        .learn(&["reset", ID])
        .expect(0, &["the starter already"]);
    let backup = |n| fs::read(course.path(&ANSWER.replace(".rs", &format!(".backup-{n}.rs"))));
    assert_eq!([backup(1).unwrap(), backup(2).unwrap()], versions);
}

#[test]
fn an_update_to_the_exercise_overwrites_nothing() {
    let course = Course::new();
    let mine = course.answer(RIGHT).read(ANSWER);
    course.edit(SOLUTION, "compute", "work out");
    for command in ["show", "solution", "hint", "check"] {
        course.learn(&[command, ID]).expect(0, &[]);
        assert_eq!(course.read(ANSWER), mine, "after {command}");
    }
}

#[test]
fn progress_that_is_newer_or_damaged_is_left_alone() {
    let cases: [(&[u8], _); 5] = [
        (
            b"version = 2\nshape = 'new'\n",
            "from a newer `cargo learn`",
        ),
        (b"version = 1\n[exercises.ch01-av", "is damaged"),
        (b"version = 1\nnotes = 'mine'\n", "is damaged"),
        (b"\xff\xfev\0", "is damaged"),
        (b"", "is damaged"),
    ];
    let course = Course::new();
    for (contents, problem) in cases {
        course.write(PROGRESS, contents);
        for arguments in [&["check", ID][..], &["reset", ID], &["list"], &[]] {
            course
                .learn(arguments)
                .expect(2, &["progress.toml", problem]);
            assert_eq!(fs::read(course.path(PROGRESS)).unwrap(), contents);
        }
    }
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_change_nothing() {
    let course = Course::new();
    let resave = |name| {
        let text = course.read(name).replace('\n', "\r\n");
        course.write(name, format!("\u{feff}{text}"));
    };
    let before = course.check().expect(1, &[]);
    resave(ANSWER);
    resave(SOLUTION);
    resave(META);
    course.write(
        PROGRESS,
        "version = 1\n[exercises.ch99-gone]\nscore = 7\npassed = true\n",
    );
    resave(PROGRESS);
    assert_eq!(course.check().expect(1, &[]), before);
    assert!(!course.learn(&["list"]).expect(0, &[]).contains("started"));
    assert!(course.read(PROGRESS).contains("ch99-gone"));

    course.answer(RIGHT);
    resave(ANSWER);
    course.check().expect(0, &["5 of 5 points"]);
}

#[test]
fn another_project_is_not_taken_for_a_work_folder() {
    let course = Course::new();
    course.write("work/Cargo.toml", "[package]");
    course
        .learn(&["list"])
        .expect(2, &["not written by `cargo learn`"]);
    assert_eq!(course.read("work/Cargo.toml"), "[package]");
}
