//! This chapter's files, run in every order by the model checker of chapter 10.

use std::sync::Arc;

use ch10_loom::run_queue::RunQueue;
use ch10_loom::{check, models};

#[test]
fn a_push_wakes_a_carrier_that_sleeps_on_the_queue() {
    let model = || {
        let queue = Arc::new(RunQueue::default());
        models::beside(&queue, |queue| queue.push("a thread"));
        assert_eq!(queue.pop(true), Some("a thread"));
    };
    check(
        model,
        "the carrier sleeps on, though a thread is in its queue. `RunQueue::push` must \
         call `notify_one` after it has added the thread",
    );
}

#[test]
fn a_park_and_an_unpark_may_overlap_in_any_way() {
    let advice = "a parked thread is queued twice, or never. `after_suspend` and `unpark` \
                  must each write, then `fence(SeqCst)`, then read, and then `claim`";
    check(models::park_meets_unpark, advice);
    check(models::two_unparkers_queue_once, advice);
}

#[test]
fn a_blocked_os_thread_is_woken() {
    check(
        models::a_pinned_thread_wakes,
        "a thread in `block` misses its unpark. It must set `Pinned` before it looks at \
         the permit, and `unpark` must notify it with the lock held",
    );
}

#[test]
fn a_pop_that_wakes_to_an_empty_queue_waits_again() {
    let model = || {
        let queue = Arc::new(RunQueue::default());
        models::beside(&queue, |queue| {
            queue.push("a thread");
            // Loom has no spurious wake-ups. Taking the item back has the same effect.
            if let Some(item) = queue.pop(false) {
                queue.push(item);
            }
        });
        assert_eq!(queue.pop(true), Some("a thread"));
    };
    check(model, "a wait can end with the queue empty, so `pop` must wait in a loop");
}

#[test]
fn a_send_and_a_receive_may_overlap_in_any_way() {
    check(
        models::oneshot_delivers,
        "the receiver misses the value. `receive` must look for it and leave its \
         handle without unlocking in between",
    );
}
