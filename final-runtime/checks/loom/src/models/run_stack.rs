use std::rc::Rc;

use super::{Data, Running, check, share};
use crate::run_stack_lock::RunStackLock;

/// A waiter is the amount that it adds to the data.
type RunStack = (RunStackLock<u32>, Data);

/// Gives a turn to `thread`, and then to each thread that an unlock hands back.
fn give_turns((lock, stack): &RunStack, mut thread: Option<u32>) {
    while let Some(amount) = thread.and_then(|thread| lock.lock_or_enqueue(thread)) {
        stack.add(amount);
        thread = lock.unlock();
    }
}

#[test]
fn every_thread_gets_the_stack_alone_and_once() {
    check(3, || {
        let shared = Rc::new((RunStackLock::locked(), Data::default()));
        let carriers = [1, 10].map(|thread| share(&shared, move |it| give_turns(it, Some(thread))));
        let (lock, stack) = &*shared;
        stack.add(100);
        give_turns(&shared, lock.unlock());
        carriers.into_iter().for_each(Running::join);
        assert_eq!((stack.get(), lock.waiters()), (111, 0));
    });
}

#[test]
fn a_new_thread_that_takes_the_stack_first_hands_the_waiter_back() {
    check(4, || {
        let shared = Rc::new((RunStackLock::locked(), Data::default()));
        give_turns(&shared, Some(1));
        let starter = share(&shared, |shared| {
            let (lock, stack) = shared;
            if lock.try_lock() {
                stack.get();
                give_turns(shared, lock.unlock());
            }
        });
        give_turns(&shared, shared.0.unlock());
        starter.join();
        assert_eq!((shared.1.get(), shared.0.waiters()), (1, 0));
    });
}
