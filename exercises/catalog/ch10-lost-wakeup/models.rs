use super::cell::UnsafeCell;
use super::exercise::Latch;
use super::sync::Arc;
use super::thread::{self, JoinHandle};
use super::{model, model_bounded};

fn worker(name: &str, latch: &Arc<Latch>) -> JoinHandle<()> {
    let latch = latch.clone();
    thread::spawn_named(name, move || latch.count_down())
}

fn wait_for(latch: &Latch) {
    latch.wait();
    assert!(latch.is_open(), "`wait` returned too soon");
}

#[test]
fn one_worker_meets_one_waiter() {
    model(|| {
        let latch = Arc::new(Latch::new(1));
        worker("worker", &latch);
        wait_for(&latch);
    });
}

#[test]
fn two_workers_finish_together() {
    model(|| {
        let latch = Arc::new(Latch::new(2));
        worker("first worker", &latch);
        worker("second worker", &latch);
        wait_for(&latch);
    });
}

#[test]
fn two_waiters_arrive_together() {
    model_bounded(3, || {
        let latch = Arc::new(Latch::new(1));
        let theirs = latch.clone();
        thread::spawn_named("other waiter", move || wait_for(&theirs));
        worker("worker", &latch);
        wait_for(&latch);
    });
}

#[test]
fn a_stray_unpark_releases_nobody() {
    model(|| {
        let latch = Arc::new(Latch::new(1));
        thread::current().unpark();
        worker("worker", &latch);
        wait_for(&latch);
    });
}

#[test]
fn the_work_is_visible_after_the_wait() {
    model(|| {
        let latch = Arc::new(Latch::new(2));
        let results = [1, 2].map(|n| {
            // Loom's threads share one OS thread, so an `Rc` will do.
            let result = std::rc::Rc::new(UnsafeCell::new(0));
            let (latch, theirs) = (latch.clone(), result.clone());
            thread::spawn_named(&format!("worker {n}"), move || {
                // SAFETY: loom fails the model before it allows a racing access.
                theirs.with_mut(|result| unsafe { *result = n });
                latch.count_down();
            });
            result
        });
        latch.wait();
        // SAFETY: as above.
        let read = results.map(|result| result.with(|result| unsafe { *result }));
        assert_eq!(read, [1, 2]);
    });
}
