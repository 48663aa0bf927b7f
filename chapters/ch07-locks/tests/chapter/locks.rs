//! How the locks behave under any scheduler.

use std::sync::Arc;

use crate::threads::until_parked;
use crate::vt::{BlockingQueue, Condvar, JoinHandle, Mutex};
use crate::{run, vt};

fn spawn_many<S: Send + Sync + 'static, T: Send + 'static>(
    count: usize,
    shared: &Arc<S>,
    work: fn(&S) -> T,
) -> Vec<JoinHandle<T>> {
    let shares = std::iter::repeat_n(Arc::clone(shared), count);
    shares.map(|shared| vt::spawn(move || work(&shared))).collect()
}

fn join_all<T>(threads: Vec<JoinHandle<T>>) -> Vec<T> {
    threads.into_iter().map(|thread| thread.join().unwrap()).collect()
}

#[test]
fn a_mutex_excludes_even_across_a_yield() {
    run(|| {
        let counter = Arc::new(Mutex::new(0));
        join_all(spawn_many(10, &counter, |counter| {
            for _ in 0..100 {
                let mut count = counter.lock();
                let before = *count;
                vt::yield_now();
                *count = before + 1;
            }
        }));
        assert_eq!(*counter.lock(), 1_000);
    });
}

#[test]
fn a_panic_frees_the_lock() {
    run(|| {
        let mutex = Arc::new(Mutex::new(()));
        let mut failing = spawn_many(1, &mutex, |mutex| {
            let _guard = mutex.lock();
            assert!(mutex.try_lock().is_some(), "this fails: the lock is held");
        });
        assert!(failing.remove(0).join().is_err());
        assert!(mutex.try_lock().is_some());
    });
}

#[test]
fn a_stray_unpark_is_not_a_notification() {
    run(|| {
        let shared = Arc::new((Mutex::new(false), Condvar::default()));
        let waiters =
            spawn_many(1, &shared, |(flag, changed)| *changed.wait(flag.lock()));
        until_parked(&waiters);
        waiters[0].thread().unpark();
        until_parked(&waiters);
        *shared.0.lock() = true;
        shared.1.notify_one();
        assert_eq!(join_all(waiters), [true]);
    });
}

#[test]
fn a_queue_delivers_each_item_once() {
    run(|| {
        let queue = Arc::new(BlockingQueue::new(2));
        let consumers =
            spawn_many(3, &queue, |q| Vec::from_iter(std::iter::from_fn(|| q.take())));
        join_all(spawn_many(3, &queue, |q| (0..200).for_each(|n| q.put(n).unwrap())));
        queue.close();
        let mut taken = join_all(consumers).concat();
        taken.sort_unstable();
        assert_eq!(taken, Vec::from_iter((0..200).flat_map(|n| [n; 3])));
    });
}

#[test]
fn closing_a_full_queue_refuses_its_producers_but_keeps_its_items() {
    run(|| {
        let queue = Arc::new(BlockingQueue::new(1));
        queue.put(1).unwrap();
        let producers = spawn_many(3, &queue, |queue| queue.put(2));
        until_parked(&producers);
        queue.close();
        assert_eq!(join_all(producers), [Err(2); 3]);
        assert_eq!([queue.take(), queue.take()], [Some(1), None]);
    });
}

#[test]
fn a_guard_is_sync_only_if_its_value_is() {
    // A type's own constant hides a trait's, but only where its bound holds.
    struct Probe<T>(T);
    trait Otherwise {
        const IS_SYNC: bool = false;
    }
    impl<T> Otherwise for Probe<T> {}
    impl<T: Sync> Probe<T> {
        const IS_SYNC: bool = true;
    }

    type Guard<T> = Probe<vt::MutexGuard<'static, T>>;
    assert_eq!(
        [Guard::<u8>::IS_SYNC, Guard::<std::cell::Cell<u8>>::IS_SYNC],
        [true, false],
        "sharing a guard shares its value, so it must hold a `PhantomData<&mut T>`"
    );
}
