use std::rc::Rc;

use super::{Running, check, share, start_timer};
use crate::completion::Completion;
use crate::rt::park::Wait;
use crate::rt::task::{self};

/// Gives the result if it came back unwanted.
fn produce(completion: &Rc<Completion<u32>>) -> Running<Option<u32>> {
    // SAFETY: this is the only producer, and it keeps to the order.
    share(completion, |completion| unsafe {
        let unwanted = completion.store(7);
        completion.finish();
        unwanted
    })
}

#[test]
fn a_joiner_gets_the_result() {
    check(4, || {
        let completion = Rc::new(Completion::new());
        let producer = produce(&completion);
        // SAFETY: this is the only owner, and it keeps to the order.
        unsafe {
            completion.wait(&Wait::FOREVER).unwrap();
            assert_eq!(
                (completion.take_result(), completion.detach()),
                (Some(7), None)
            );
        }
        assert_eq!(producer.join(), None);
    });
}

#[test]
fn a_detached_result_is_dropped_by_one_side() {
    check(4, || {
        let completion = Rc::new(Completion::new());
        let producer = produce(&completion);
        // SAFETY: this is the only owner's only call.
        let kept = unsafe { completion.detach() };
        assert_eq!(kept.xor(producer.join()), Some(7));
    });
}

#[test]
fn a_join_that_times_out_can_be_repeated() {
    check(4, || {
        let completion = Rc::new(Completion::new());
        produce(&completion);
        start_timer(&task::current());
        // SAFETY: this is the only owner, and it keeps to the order.
        unsafe {
            if completion.wait(&Wait::TIMED).is_err() {
                completion.wait(&Wait::FOREVER).unwrap();
            }
            assert_eq!(completion.take_result(), Some(7));
        }
    });
}

#[test]
fn a_future_that_is_polled_again_is_still_woken() {
    check(4, || {
        let completion = Rc::new(Completion::new());
        produce(&completion);
        // SAFETY: this is the only owner, and it keeps to the order.
        unsafe {
            completion.watch(Some(task::Thread::default()));
            while completion.watch(Some(task::current())) {
                Wait::FOREVER.park();
            }
            assert_eq!(completion.take_result(), Some(7));
        }
    });
}
