//! `verify` accepts the examples, and each of its checks can fail.

use crate::course::{Course, ID, META, SOLUTION};

#[test]
fn the_examples_hold_beside_a_half_written_exercise() {
    let course = Course::new();
    course.write("catalog/ch02-draft/exercise.toml", "title =");
    let texts = [
        "wrong result in catches_a_lost_update",
        "Exercises: 2. Problems: 0.",
    ];
    course.learn(&["verify", ID, "ch10"]).expect(0, &texts);
    course
        .learn(&["verify", "draft"])
        .expect(1, &["FAILED ch02-draft", "exercise.toml"]);
}

#[test]
fn false_claims_about_failures_are_found() {
    let course = Course::new();
    course.edit(META, "unfinished-hole", "deadlock");
    course.edit(META, "(a + b) / 2", "a.midpoint(b)");
    course.edit(META, "wrong-result", "crash");
    course.edit(META, r#"["it_does_not_overflow"]"#, r#"["renamed"]"#);
    course.edit(META, ".md", ".md#nowhere");
    let texts = [
        "expects a deadlock",
        "adds first: it passes `it_does_not_overflow`",
        "expected a crash",
        "a hint is for `renamed`",
        "no such heading",
    ];
    course.learn(&["verify", ID]).expect(1, &texts);
}

#[test]
fn a_starter_that_scores_and_a_solution_that_does_not_are_found() {
    let course = Course::new();
    course.edit(SOLUTION, "// END", "//| (a + b) / 2\n    // END");
    course.edit(
        SOLUTION,
        "(a & b) + ((a ^ b) >> 1)",
        "return a / 2 + b / 2;",
    );
    let failure = r#""it_does_not_overflow", as = "wrong-result""#;
    course.edit(META, r#""it_rounds_down", as = "unfinished-hole""#, failure);
    let texts = [
        "it scores 2",
        "the solution: wrong result",
        "occurs 0 times",
        "needless_return",
    ];
    course.learn(&["verify", ID]).expect(1, &texts);
}

#[test]
fn an_empty_tier_and_bad_layout_are_found() {
    let course = Course::new();
    course.edit("catalog/ch01-average/tests.rs", "mod edge", "mod  release");
    let texts = ["the edge tier was skipped: it has no tests", "run `rustfmt"];
    course.learn(&["verify", ID]).expect(1, &texts);
}
