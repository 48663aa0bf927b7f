use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use final_runtime as vt;

use crate::harness::{MOMENT, join_all, run_on};

static LOADS: AtomicUsize = AtomicUsize::new(0);

fn load_dictionary() -> Vec<String> {
    LOADS.fetch_add(1, SeqCst);
    vt::sleep(MOMENT);
    vec!["carrier".into()]
}

#[test]
fn a_pinned_initialiser_runs_once_for_all_its_neighbours() {
    // ANCHOR: initialiser
    thread_local!(static WORDS: Vec<String> = vt::pin(load_dictionary));
    // ANCHOR_END: initialiser

    let counts = run_on(1, || {
        join_all((0..4).map(|_| vt::spawn(|| WORDS.with(Vec::len))))
    });
    assert_eq!((counts, LOADS.load(SeqCst)), (vec![1; 4], 1));
}
