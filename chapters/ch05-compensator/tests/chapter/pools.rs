//! The two kinds of extra OS thread, on their own.

use std::sync::{Arc, Barrier, RwLock, mpsc};
use std::time::Duration;

use chapter_support::must_finish;

use crate::vt::pool::Pool;
use crate::vt::spare::{self, Task};

#[test]
fn the_pool_grows_to_its_bound_shrinks_and_grows_again() {
    must_finish(|| {
        let pool = Pool::new(3, Duration::from_millis(5));
        for _ in 0..2 {
            let gate = Arc::new(RwLock::new(()));
            let closed = gate.write().unwrap();
            let (done, results) = mpsc::channel();
            for done in std::iter::repeat_n(done, 10) {
                let gate = Arc::clone(&gate);
                pool.submit(move || done.send(gate.read().is_ok()).unwrap());
            }
            assert_eq!(pool.workers(), 3);
            pool.submit(|| panic!("a worker survives this"));
            drop(closed);
            assert_eq!(results.iter().count(), 10);
            while pool.workers() > 0 {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    });
}

#[test]
fn a_spare_starts_for_each_blocked_carrier_up_to_the_limit() {
    let carriers = |tasks, parties, limit| {
        let barriers = std::iter::repeat_n(Arc::new(Barrier::new(parties)), tasks);
        let meet = |barrier: Arc<Barrier>| -> Task {
            Box::new(move |carrier| _ = carrier.compensate(|| barrier.wait()))
        };
        let tasks = barriers.map(meet).collect();
        must_finish(move || spare::run(tasks, limit))
    };
    assert_eq!(carriers(4, 4, 256), 4);
    assert_eq!(carriers(6, 1, 2), 2);
}

#[test]
fn every_file_call_and_look_up_goes_to_the_pool() {
    use crate::vt::{self, trace};

    let calls = || {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        vt::fs::write(&path, "hello").unwrap();
        vt::fs::read(&path).unwrap();
        vt::dns::lookup("127.0.0.1", 80).unwrap();
    };
    let trace = trace::capture(|| {
        crate::run(move || vt::spawn_named("caller", calls).join().unwrap());
    });
    let is_offload = |entry: &&trace::Entry| {
        entry.thread == "caller" && entry.event == trace::Event::Offload
    };
    let advice = "`write`, `read` and `lookup` must each make their call in `blocking`";
    assert_eq!(trace.iter().filter(is_offload).count(), 3, "{advice}");
}
