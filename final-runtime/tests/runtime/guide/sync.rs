use final_runtime as vt;
use vt::sync::{Arc, Semaphore, channel};

use crate::harness::everywhere;

#[test]
fn a_semaphore_bounds_how_many_threads_there_are() {
    everywhere(|| {
        let (served, log) = channel::unbounded();
        let requests = (0..100).map(move |n| (n, served.clone()));
        let serve = |(n, served): (u32, channel::Sender<u32>)| served.send(n).unwrap();
        // ANCHOR: limit
        let limit = Arc::new(Semaphore::new(10));
        for request in requests {
            let permit = limit.acquire_owned();
            vt::spawn(move || {
                serve(request);
                drop(permit);
            });
        }
        // ANCHOR_END: limit
        assert_eq!(log.iter().sum::<u32>(), 4950);
    });
}

#[test]
fn workers_share_one_queue() {
    everywhere(|| {
        // ANCHOR: workers
        let (jobs, queue) = channel::bounded(16);
        let (results, squares) = channel::unbounded();
        for _ in 0..4 {
            let (queue, results) = (queue.clone(), results.clone());
            vt::spawn(move || queue.iter().try_for_each(|n: u32| results.send(n * n)));
        }
        (0..100).for_each(|n| jobs.send(n).unwrap());
        drop((jobs, results));
        assert_eq!(squares.iter().sum::<u32>(), 328_350);
        // ANCHOR_END: workers
    });
}
