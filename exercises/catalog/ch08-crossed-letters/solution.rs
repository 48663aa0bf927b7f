//! A wrapper round a C library that calls back.

// FAULT
use ch08_pinning::{Reason, pin};

// END
use super::given::expand;

/// Fills in `template` with the fields from `lookup`, and gives the letter to `post`.
// FAULT
#[track_caller]
// END
pub fn send_letter(
    template: &str,
    mut lookup: impl FnMut(&str) -> String,
    post: impl FnOnce(String),
) {
    // FAULT
    // The half-written letter belongs to the OS thread, so no neighbour may run.
    let letter = pin(Reason::Native, || expand(template, &mut lookup));
    //| let letter = expand(template, &mut lookup);
    // END
    post(letter);
}
