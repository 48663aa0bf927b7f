//! How blocking calls behave under any scheduler.

use std::io::ErrorKind;
use std::sync::{Arc, Barrier};

use crate::{run, vt};

#[test]
fn blocked_calls_overlap_and_leave_the_carriers_free() {
    run(|| {
        let barrier = Arc::new(Barrier::new(8));
        let meet = |barrier: Arc<Barrier>| vt::blocking(move || barrier.wait());
        let barriers = std::iter::repeat_n(barrier, 8);
        let threads: Vec<_> = barriers.map(|b| vt::spawn(move || meet(b))).collect();
        let leaders = threads.into_iter().map(|t| t.join().unwrap().is_leader());
        assert_eq!(leaders.filter(|&leader| leader).count(), 1);
    });
}

#[test]
#[should_panic(expected = "in the job")]
fn a_jobs_panic_reaches_its_caller() {
    run(|| vt::blocking(|| panic!("in the job")));
}

#[test]
fn a_nested_call_runs_in_place() {
    let here = || std::thread::current().id();
    let (outer, inner) = run(move || vt::blocking(move || (here(), vt::blocking(here))));
    assert_eq!(outer, inner);
}

#[test]
fn files_and_names_give_stds_results() {
    run(|| {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        assert_eq!(vt::fs::read(&path).unwrap_err().kind(), ErrorKind::NotFound);
        vt::fs::write(&path, "hello").unwrap();
        assert_eq!(vt::fs::read(&path).unwrap(), b"hello");
        assert!(vt::dns::lookup("localhost", 80).unwrap()[0].ip().is_loopback());
    });
}
