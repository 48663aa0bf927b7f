//! Chapter 10's demo.

mod races;

use std::process::ExitCode;

use ch10_loom::{explore, explore_within, models};
use chapter_support::Output::{Csv, Exact, Varies};
use chapter_support::play;
use races::{Version, with_loom, with_std};

fn main() -> ExitCode {
    play(&[
        ("stress", Varies, stress),
        ("lost-wake-up", Exact, || check(Version::NoSecondLook)),
        ("no-fence", Exact, || check(Version::NoFence)),
        ("correct", Exact, || check(Version::Correct)),
        ("models", Exact, all_models),
        ("bounds", Csv, bounds),
    ])
}

// ANCHOR: stress
/// Races the broken protocol on OS threads, and counts the losses.
fn stress() {
    let lost = with_std::stress(Version::NoSecondLook, 2_000);
    println!("2000 races with the broken protocol lost {lost} wake-ups");
}
// ANCHOR_END: stress

fn check(version: Version) {
    match with_loom::check(version) {
        (runs, None) => println!("{version:?}: none of {runs} runs loses the wake-up"),
        (runs, Some(steps)) => {
            println!("{version:?}: among {runs} runs, this one loses the wake-up:");
            steps.iter().for_each(|step| println!("  {step}"));
        }
    }
}

fn all_models() {
    for (name, model) in models::ALL {
        println!("{name:<32} holds in all {:>5} runs", explore(model));
    }
}

/// How the number of runs grows with the number of preemptions allowed.
fn bounds() {
    println!("preemptions,park,two_unparkers,queue");
    for preemptions in 1..=4 {
        let [park, two_unparkers, queue] = [
            models::park_meets_unpark,
            models::two_unparkers_queue_once,
            models::queue_keeps_order,
        ]
        .map(|model| explore_within(preemptions, model));
        println!("{preemptions},{park},{two_unparkers},{queue}");
    }
}
