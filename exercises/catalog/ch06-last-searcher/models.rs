use super::exercise::Idle;
use super::sync::Arc;
use super::sync::atomic::AtomicUsize;
use super::sync::atomic::Ordering::{AcqRel, Acquire};
use super::{model, model_bounded, thread};

/// Each carrier takes one job and leaves, so a missed job leaves one asleep for ever.
fn one_job_each(carriers: usize) {
    let shared = Arc::new((Idle::new(carriers), AtomicUsize::new(0)));
    let start = |carrier| {
        let shared = shared.clone();
        thread::spawn_named(&format!("carrier {carrier}"), move || {
            let (idle, queued) = &*shared;
            let take = || {
                queued
                    .fetch_update(AcqRel, Acquire, |n| n.checked_sub(1))
                    .ok()
            };
            idle.find(carrier, take, || queued.load(Acquire) > 0);
        })
    };
    let threads: Vec<_> = (0..carriers).map(start).collect();
    let (idle, queued) = &*shared;
    for _ in 0..carriers {
        queued.fetch_add(1, AcqRel);
        idle.notify();
    }
    for thread in threads {
        thread.join().unwrap();
    }
}

#[test]
fn one_job_meets_one_carrier() {
    model(|| one_job_each(1));
}

#[test]
fn two_jobs_meet_two_carriers() {
    model_bounded(2, || one_job_each(2));
}
