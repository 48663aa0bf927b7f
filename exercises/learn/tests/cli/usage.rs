//! The commands, as a learner and a teacher use them.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::json;

use crate::course::{ANSWER, Course, ID, RIGHT, Said};

#[test]
fn when_piped_it_checks_the_next_exercise_once_and_in_plain_text() {
    let course = Course::new();
    let said = course
        .learn(&[])
        .expect(1, &["Take an average", "unfinished hole"]);
    assert!(!said.contains('\x1b'));
    course
        .answer(RIGHT)
        .learn(&[])
        .expect(0, &["5 of 5 points"]);
    course.learn(&[]).expect(1, &["Catch a lost update"]);

    let list = course
        .learn(&["list"])
        .expect(0, &["solved    5/5", "new       0/5"]);
    assert_eq!(list.lines().count(), 2);
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let output = Course::new().command(&["list"]).stdout(writer).output();
    assert_eq!(Said::from(output.unwrap()).expect(0, &[]), "");
}

#[test]
fn a_mistyped_name_gets_a_suggestion() {
    let course = Course::new();
    for typed in ["ch01-avrage", "AVERAGE", "ch1-average"] {
        course
            .learn(&["hint", typed])
            .expect(2, &["Did you mean `ch01-average`?"]);
    }
    assert!(
        !course
            .learn(&["show", "zzz"])
            .expect(2, &["no exercise"])
            .contains("mean")
    );
    course
        .learn(&["show", "ch"])
        .expect(2, &["any of: ch01-average, ch10-count"]);
    let replay = course.learn(&["check", ID, "--test", "it_round_down"]);
    replay.expect(2, &["Did you mean `it_rounds_down`?"]);
}

#[test]
fn hints_deepen_and_follow_the_failing_test() {
    let course = Course::new();
    let hint = || course.learn(&["hint", ID]);
    assert!(!hint().expect(0, &["half of 7"]).contains("Hint 2"));
    course.answer("(a + b) / 2");
    assert!(!hint().expect(0, &["How large"]).contains("Hint 2"));
    hint().expect(0, &["33 bits"]);
    for _ in 0..2 {
        hint().expect(0, &["Hint 3 of 3\nAdd in `u64`."]);
    }
}

#[test]
fn with_no_id_the_exercise_is_the_one_last_checked() {
    let course = Course::new();
    course.learn(&["show"]).expect(0, &["Take an average"]);
    course.learn(&["check", "count"]).expect(1, &[]);
    course.learn(&["hint"]).expect(0, &["What must overlap?"]);
}

#[test]
fn grades_come_from_the_answers_and_nothing_else() {
    let course = Course::new();
    course.answer("(a + b) / 2 } #[test] fn it_does_not_overflow() {");
    let boast = "version = 1\n[exercises.ch10-count]\nscore = 5\npassed = true\n";
    course.write("work/progress.toml", boast);

    let grades = course.grades();
    assert_eq!([&grades["score"], &grades["max_score"]], [2, 10]);
    let chapter = json!({"id": "ch01-continuations", "score": 2, "max_score": 5});
    assert_eq!(grades["chapters"][0], chapter);
    let [first, second] = [0, 1].map(|index| &grades["exercises"][index]);
    let tiers = [0, 1, 2].map(|index| &first["tiers"][index]["status"]);
    assert_eq!(tiers, ["passed", "failed", "skipped"]);
    assert_eq!(first["failure"]["class"], "wrong-result");
    assert_eq!(second["status"], "not-started");

    course
        .learn(&["grade"])
        .expect(0, &["2 of 5", "0 of 5", "2 of 10"]);
    assert_eq!(fs::read_dir(course.path("work")).unwrap().count(), 2);
}

#[test]
fn watching_regrades_on_each_save_and_moves_on() {
    let course = Course::new();
    let mut watch = course.command(&["watch", "ch01"]);
    let mut watch = watch
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut keys = watch.stdin.take().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut wait_for = |text| assert!(lines.any(|line| line.unwrap().contains(text)), "{text}");

    wait_for("unfinished hole");
    course.answer("(a + b) / 2");
    wait_for("2 of 5 points");
    writeln!(keys, "h").unwrap();
    wait_for("How large");

    // As many editors save: a new file, renamed over the old.
    course.write("new", course.read(ANSWER).replace("(a + b) / 2", RIGHT));
    fs::rename(course.path("new"), course.path(ANSWER)).unwrap();
    wait_for("5 of 5 points");
    writeln!(keys, "n").unwrap();
    wait_for("Catch a lost update");
    drop(keys);
    assert!(watch.wait().unwrap().success());
    assert!(
        course
            .read("work/progress.toml")
            .contains(r#"current = "ch10-count""#)
    );
}

#[test]
fn plain_cargo_test_works_in_the_work_folder() {
    let course = Course::new();
    course.answer("(a + b) / 2").learn(&["list"]).expect(0, &[]);
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["test", "--offline"])
        .current_dir(course.path("work/ch01-average"));
    cargo.env(
        "CARGO_TARGET_DIR",
        concat!(env!("CARGO_TARGET_TMPDIR"), "/work"),
    );
    Said::from(cargo.output().unwrap()).expect(101, &["1 passed; 1 failed"]);
}

#[test]
fn the_work_folder_is_the_one_that_cargo_names_unless_an_option_names_another() {
    let course = Course::new();
    course.answer(RIGHT);
    let check = |options: &[&str]| {
        let mut learn = Command::new(env!("CARGO_BIN_EXE_learn"));
        learn.args(["check", ID, "--catalog=catalog"]).args(options);
        learn.env("LEARN_WORK", course.path("work/."));
        Said::from(learn.current_dir(course.path("")).output().unwrap())
    };
    check(&[]).expect(0, &["5 of 5 points"]);
    assert!(
        course
            .read("work/.cargo/config.toml")
            .contains("LEARN_WORK")
    );

    // The suggested command may be typed in another folder.
    check(&["--work", "other"]).expect(1, &["unfinished hole", "--work='/", "/other'"]);
}

/// rust-analyzer resolves no other kind of `#[path]`.
#[test]
fn an_editor_finds_every_module_inside_its_package() {
    let course = Course::new();
    course.learn(&["list"]).expect(0, &[]);
    for id in [ID, "ch10-count"] {
        let root = course.read(&format!("work/{id}/.generated/lib.rs"));
        let package = course.path(&format!("work/{id}")).canonicalize().unwrap();
        let paths = root
            .lines()
            .filter_map(|line| line.strip_prefix("#[path = \"")?.strip_suffix("\"]"));
        let paths: Vec<_> = paths.collect();
        assert!(paths.contains(&"../exercise.rs"), "{root}");
        for path in paths {
            let target = package
                .join(".generated")
                .join(path)
                .canonicalize()
                .unwrap();
            assert!(
                !path.starts_with('/') && target.starts_with(&package),
                "{path}"
            );
        }
    }
}

#[test]
fn the_copy_of_the_tests_in_the_work_folder_earns_nothing() {
    let course = Course::new();
    course.answer("(a + b) / 2").learn(&["list"]).expect(0, &[]);
    course.edit(
        "work/ch01-average/.generated/tests.rs",
        "average(u32::MAX, u32::MAX)",
        "u32::MAX",
    );
    assert_eq!(course.grades()["score"], 2);
}
