//! Chapter 10's tests. It has no runtime of its own, so they check the earlier chapters'
//! protocols instead of rerunning their behaviour tests.

#[path = "../../src/demo/races.rs"]
mod races;

use ch10_loom::{explore, models};
use races::{Version, with_loom, with_std};

// ANCHOR: every_model
#[test]
fn every_model_holds() {
    for (name, model) in models::ALL {
        println!("{name}"); // Shown if the model fails.
        assert!(explore(model) > 1, "{name} has no race to explore");
    }
}
// ANCHOR_END: every_model

#[test]
fn loom_finds_both_planted_faults() {
    assert!(with_loom::check(Version::NoSecondLook).1.is_some());
    assert!(with_loom::check(Version::NoFence).1.is_some());
}

#[test]
fn the_correct_protocol_loses_nothing() {
    assert_eq!(with_loom::check(Version::Correct).1, None);
    assert_eq!(with_std::stress(Version::Correct, 100), 0);
}
