//! Deadlines, cancellation and task scopes, for which std has no match.

use std::time::Duration;

use criterion::Criterion;
use final_runtime as vt;
use vt::{CancelToken, TaskScope};

use crate::measure;

const AGES: Duration = Duration::from_secs(3600);

/// Times `batch`, which does `size` operations.
fn in_batches(criterion: &mut Criterion, name: &str, size: u64, batch: impl Fn(u64) + Sync) {
    measure(criterion, &format!("{name}, batches of {size}"), 1, |n| {
        (0..n.div_ceil(size)).for_each(|_| batch(size));
        n.next_multiple_of(size)
    });
}

pub(crate) fn limits(criterion: &mut Criterion) {
    for size in [1, 1000] {
        in_batches(criterion, "cancel/checkpoints in a timeout", size, |n| {
            vt::timeout(AGES, || (0..n).try_for_each(|_| vt::checkpoint())).unwrap();
        });
        in_batches(criterion, "cancel/waits in a timeout", size, |n| {
            let (sender, receiver) = vt::sync::mpsc::sync_channel(0);
            vt::spawn(move || (0..n).try_for_each(|message| sender.send(message)));
            for _ in 0..n {
                let received = vt::timeout(AGES, || receiver.recv_cancellable());
                received.unwrap().unwrap();
            }
        });
        in_batches(criterion, "cancel/sleepers on a token", size, |n| {
            let token = CancelToken::new();
            vt::scope(|scope| {
                for _ in 0..n {
                    scope.spawn(|| token.run(|| vt::try_sleep(AGES)).unwrap_err());
                }
                vt::yield_now();
                token.cancel();
            });
        });
    }
}

pub(crate) fn task_scopes(criterion: &mut Criterion) {
    for size in [1, 1000] {
        in_batches(criterion, "task scope/all", size, |n| {
            let all = TaskScope::new().all(|tasks| {
                (0..n).for_each(|_| _ = tasks.spawn(|| Ok::<_, ()>(())));
            });
            all.unwrap();
        });
        in_batches(criterion, "task scope/first success", size, |n| {
            let first = TaskScope::new().first_success(|tasks| {
                (1..n).for_each(|_| tasks.spawn(|| vt::try_sleep(AGES)));
                tasks.spawn(|| Ok(()));
            });
            first.unwrap();
        });
        in_batches(criterion, "task scope/completions, limit 8", size, |n| {
            TaskScope::new().limit(8).in_completion_order(|tasks| {
                (0..n).for_each(|_| tasks.spawn(|| 1));
                assert_eq!(tasks.results().sum::<u64>(), n);
            });
        });
    }
}
