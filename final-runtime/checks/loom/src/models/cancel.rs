use std::rc::Rc;

use super::{Data, check, share, start_timer};
use crate::cancel_flag::{Flag, Listeners};
use crate::completion::Completion;
use crate::raw_channel::RawChannel;
use crate::raw_condvar::RawCondvar;
use crate::raw_mutex::RawMutex;
use crate::raw_semaphore::RawSemaphore;
use crate::readiness::Readiness;
use crate::rt::park::{Wait, WaitError, start_canceller};
use crate::rt::task::{self, Thread};

fn cancellable() -> Wait {
    Wait::FOREVER.cancellable()
}

#[test]
fn every_listener_hears_the_flag_and_sees_what_came_before_it() {
    check(3, || {
        let shared = Rc::new((Flag::default(), Listeners::new(), Data::default()));
        let listen = |(flag, listeners, data): &(Flag, Listeners<Thread>, Data)| {
            let key = listeners.add(flag, task::current());
            while !flag.is_raised() {
                Wait::FOREVER.park();
            }
            listeners.remove(&key);
            // SAFETY: nothing writes it after the flag is raised.
            assert_eq!(data.0.with(|value| unsafe { *value }), 1);
        };
        let listeners = [share(&shared, listen), share(&shared, listen)];
        shared.2.add(1);
        shared.1.raise(&shared.0).into_iter().for_each(Thread::wake);
        listeners.into_iter().for_each(|listener| listener.join());
    });
}

#[test]
fn a_cancel_and_a_timeout_that_race_a_message_lose_none() {
    for capacity in [|| race_a_message(0), || race_a_message(1)] {
        check(2, capacity);
    }
}

fn race_a_message(capacity: usize) {
    let canceller = start_canceller();
    let channel = Rc::new(RawChannel::new(Some(capacity)));
    let sender = share(&channel, |channel| channel.send(7, &Wait::FOREVER).unwrap());
    start_timer(&task::current());
    let received = channel.recv(&Wait::TIMED.cancellable());
    assert_eq!(received.or_else(|_| channel.recv(&Wait::FOREVER)), Ok(7));
    sender.join();
    canceller.join().unwrap();
}

#[test]
fn a_cancelled_waiter_passes_a_permit_on() {
    check(2, || {
        let canceller = start_canceller();
        let semaphore = Rc::new(RawSemaphore::default());
        let waiters = [cancellable(), Wait::FOREVER].map(|wait| {
            share(&semaphore, move |semaphore| {
                if semaphore.acquire_contended(&wait).is_ok() {
                    semaphore.release(1);
                }
            })
        });
        semaphore.release(1);
        waiters.into_iter().for_each(|waiter| waiter.join());
        assert_eq!(semaphore.permits(), 1);
        canceller.join().unwrap();
    });
}

#[test]
fn a_cancelled_waiter_passes_a_lock_on() {
    check(2, || {
        let canceller = start_canceller();
        let shared = Rc::new((RawMutex::default(), Data::default()));
        assert!(shared.0.try_lock());
        let waiters = [cancellable(), Wait::FOREVER].map(|wait| {
            share(&shared, move |(mutex, data)| {
                let has_it = mutex.lock_contended(&wait).is_ok();
                if has_it {
                    data.add(1);
                    mutex.unlock();
                }
                u32::from(has_it)
            })
        });
        shared.0.unlock();
        let entered: u32 = waiters.into_iter().map(|waiter| waiter.join()).sum();
        assert!(shared.0.try_lock() && shared.1.get() == entered);
        canceller.join().unwrap();
    });
}

#[test]
fn a_cancelled_waiter_uses_up_no_notification() {
    check(2, || {
        let canceller = start_canceller();
        let condvar = Rc::new(RawCondvar::default());
        // Each step begins once the one before has joined the wait queue.
        let second = || {
            share(&condvar, |condvar| {
                condvar
                    .wait(|| condvar.notify_one(), &Wait::FOREVER)
                    .unwrap();
            })
        };
        let mut other = None;
        if condvar
            .wait(|| other = Some(second()), &cancellable())
            .is_ok()
        {
            condvar.notify_one();
        }
        other.unwrap().join();
        canceller.join().unwrap();
    });
}

#[test]
fn a_cancel_and_a_timeout_that_race_an_event_end_the_wait() {
    check(2, || {
        let canceller = start_canceller();
        let readiness = Rc::new(Readiness::default());
        let snapshot = readiness.events();
        let poller = share(&readiness, |readiness| readiness.signal(false));
        start_timer(&task::current());
        if readiness
            .wait_past(snapshot, &Wait::TIMED.cancellable())
            .is_err()
        {
            readiness.wait_past(snapshot, &Wait::FOREVER).unwrap();
        }
        poller.join();
        canceller.join().unwrap();
    });
}

#[test]
fn a_cancel_alone_ends_a_join() {
    check(4, || {
        let canceller = start_canceller();
        // SAFETY: this is the only owner.
        let joined = unsafe { Completion::<u32>::new().wait(&cancellable()) };
        assert_eq!(joined, Err(WaitError::Cancelled));
        canceller.join().unwrap();
    });
}
