//! The build track, as a learner and a teacher use it.

use std::fs;

use crate::course::Course;

const LIB: &str = "work/runtime/src/lib.rs";
const FIBER: &str = "work/runtime/src/fiber.rs";

/// The first `count` stages, each as its ID and its status.
fn statuses(course: &Course, count: usize) -> Vec<String> {
    let grades = course.grades();
    let stages = grades["stages"].as_array().unwrap().iter().take(count);
    let describe = |stage: &serde_json::Value| format!("{} {}", stage["id"], stage["status"]);
    stages
        .map(|stage| describe(stage).replace('"', ""))
        .collect()
}

#[test]
fn a_learner_begins_with_an_empty_crate() {
    let course = Course::new();
    course.write("work/progress.toml", "version = 1\n");
    assert_eq!(statuses(&course, 1), ["switch not-started"]);
    course
        .learn(&["build"])
        .expect(0, &["Stage 1 of", "pub mod switch"]);
    assert!(course.read("work/.cargo/config.toml").contains("[alias]"));
    assert!(course.read(LIB).lines().all(|line| line.starts_with("//")));
    course
        .learn(&["build", "check"])
        .expect(1, &["An item is missing", "vt::switch"]);
    course.learn(&["build", "hint"]).expect(0, &["Hint 1 of 3"]);
    course.learn(&["build", "hint"]).expect(0, &["Hint 2 of 3"]);
    course
        .learn(&["build", "show", "fibre"])
        .expect(2, &["Did you mean `fiber`?"]);
    course
        .learn(&["build", "race"])
        .expect(2, &["needs every stage"]);

    course.edit(
        "work/runtime/Cargo.toml",
        "[dependencies]",
        "[dependencies]\ntokio = \"1\"",
    );
    course
        .learn(&["build", "check"])
        .expect(1, &["depends on `tokio`"]);
    assert_eq!(course.read("work/progress.toml"), "version = 1\n");
}

#[test]
fn a_stage_passes_only_with_those_before_it() {
    let course = Course::new();
    course
        .learn(&["build", "start", "continuation"])
        .expect(0, &["Stage 4 of"]);
    course
        .learn(&["build", "check", "3"])
        .expect(0, &["fiber-panics, passes"]);
    let expected = [
        "switch passed",
        "fiber passed",
        "fiber-panics passed",
        "continuation failed",
        "dropping skipped",
    ];
    assert_eq!(statuses(&course, 5), expected);

    course.edit(
        FIBER,
        "self.link.fiber_sp.get()",
        "ptr::null_mut::<u8>().wrapping_sub(1)",
    );
    let texts = [
        "the_frames_lie_above_the_stack_pointer",
        "Stage 2, fiber, does not pass",
    ];
    course.learn(&["build", "check", "3"]).expect(1, &texts);
    assert_eq!(
        statuses(&course, 3),
        ["switch passed", "fiber failed", "fiber-panics skipped"]
    );
}

#[test]
fn catching_up_keeps_every_earlier_version() {
    let course = Course::new();
    for version in ["// first", "// second"] {
        course.write(LIB, version);
        course.write("work/runtime/src/deep/mine.rs", version);
        course
            .learn(&["build", "start", "ch02"])
            .expect(0, &["is kept in", "Stage 6 of"]);
    }
    assert_eq!(course.read("work/runtime/backups/1/src/lib.rs"), "// first");
    assert_eq!(
        course.read("work/runtime/backups/2/src/deep/mine.rs"),
        "// second"
    );

    // A missing manifest is no reason to write over the sources.
    course.write(LIB, "// third");
    fs::remove_file(course.path("work/runtime/Cargo.toml")).unwrap();
    course
        .learn(&["build", "check"])
        .expect(1, &["cannot read", "Cargo.toml"]);
    course.write("work/runtime/.track.toml", "done = 7");
    course
        .learn(&["build", "list"])
        .expect(2, &["has been left as it is"]);
    assert_eq!(course.read(LIB), "// third");
}

#[cfg(target_os = "linux")]
#[test]
fn a_lost_wake_up_is_told_in_the_same_way_each_time() {
    let course = Course::new();
    course
        .learn(&["build", "start", "park-anywhere"])
        .expect(0, &[]);
    course.edit("work/runtime/src/lifecycle.rs", " && !inner.permit", "");
    let replay = [
        "build",
        "check",
        "park",
        "--test",
        "an_unpark_from_an_os_thread_is_never_lost",
    ];
    let texts = [
        "race in",
        "unparker:",
        "lifecycle.rs:",
        "the root waits for an unpark",
    ];
    assert_eq!(
        course.learn(&replay).expect(1, &texts),
        course.learn(&replay).expect(1, &texts)
    );
}

#[test]
fn a_statement_that_begins_with_code_keeps_its_indentation() {
    Course::new()
        .learn(&["build", "show", "blocking"])
        .expect(0, &["\n    pub fn blocking"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_hang_names_the_lock_or_the_call_that_holds_the_carrier() {
    let course = Course::new();
    course.learn(&["build", "start", "connect"]).expect(0, &[]);
    let replay = |stage, test| course.learn(&["build", "check", stage, "--test", test]);

    course.edit(
        "work/runtime/src/net.rs",
        "stream.set_nonblocking(true)?;",
        "",
    );
    let texts = ["is blocked in a read", "make that socket non-blocking"];
    let said = replay("sockets", "a_server_and_its_client_share_one_carrier").expect(1, &texts);
    assert!(!said.contains("in a system call"), "{said}");

    course.edit(
        "work/runtime/src/oneshot.rs",
        "drop(slot); // Never",
        "// Never",
    );
    let texts = ["took that lock last, and may have parked with it: oneshot.rs:"];
    replay("oneshot", "the_receiver_parks_until_the_value_comes").expect(1, &texts);

    course.write(LIB, "pub const NOTHING: () = std::sync::Mutex::new(1);");
    let said = course
        .learn(&["build", "check"])
        .expect(1, &["mismatched types"]);
    assert!(!said.contains("learn_std"), "{said}");
}
