//! The exact order that one queue gives, as the recorder sees it.

use crate::vt::trace::{self, Event};
use crate::{run, vt};

#[test]
fn threads_take_turns_in_order() {
    let entries = trace::capture(|| {
        run(|| {
            drop(["fifo-a", "fifo-b"].map(|name| vt::spawn_named(name, vt::yield_now)))
        });
    });
    let story: Vec<_> = entries
        .iter()
        .filter_map(|e| {
            Some(format!("{} {:?}", e.thread.strip_prefix("fifo-")?, e.event))
        })
        .collect();
    let expected = "a Spawn, b Spawn, a Mount, a Yield, b Mount, b Yield, \
                    a Mount, a Finish, b Mount, b Finish";
    assert_eq!(story.join(", "), expected);
    assert!(entries.is_sorted_by_key(|entry| entry.us));
}

#[test]
fn text_in_a_trace_stays_text() {
    let entries = trace::capture(|| trace::record("\"quoted\"", Event::JobEnd, "a\nb"));
    let tail = r#""thread":"\"quoted\"","event":"job-end","detail":"a\nb"}"#;
    assert!(entries.iter().any(|entry| entry.to_string().ends_with(tail)));
}
