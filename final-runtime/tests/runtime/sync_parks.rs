//! Every call of `sync` that waits, and `select!` and `block_on`, frees its carrier.

use vt::sync::{Arc, Barrier, Condvar, LazyLock, Mutex, Once, OnceLock, RwLock, Semaphore};
use vt::sync::{channel, mpsc};

use crate::every_kind::{SpawnOfKind, vt};
use crate::harness::{AGES, Flag, carrier, connected_pair, run_on};

/// Shows that the caller runs on its carrier while a neighbour is inside `call`, which
/// only `release` can end.
fn parks<T, U>(call: impl FnOnce() -> T + Send, release: impl FnOnce() -> U) {
    let (home, called) = (carrier(), Flag::default());
    vt::scope(|scope| {
        let waiter = scope.spawn_of_kind(|| {
            assert_eq!(carrier(), home);
            called.raise();
            call();
        });
        // Joining would start it here, but would also wait for it.
        while !called.is_raised() {
            vt::yield_now();
        }
        vt::yield_now();
        assert!(!waiter.is_finished(), "the call did not wait");
        release();
    });
}

#[test]
fn locks_park() {
    run_on(1, || {
        let (mutex, lock) = (Mutex::new(()), RwLock::new(()));
        let held = mutex.lock();
        parks(|| mutex.lock(), || drop(held));
        let held = lock.write();
        parks(|| lock.read(), || drop(held));
        let held = lock.write();
        parks(|| lock.write(), || drop(held));
        let held = lock.read();
        parks(|| lock.write(), || drop(held));
        let barrier = Barrier::new(2);
        parks(|| barrier.wait(), || barrier.wait());
    });
}

#[test]
fn condvars_park() {
    run_on(1, || {
        let (mutex, condvar) = (Mutex::new(()), Condvar::new());
        let (guard, notify) = (|| mutex.lock().unwrap(), || condvar.notify_one());
        let only_at_first = || {
            let mut first = true;
            move |_: &mut ()| std::mem::take(&mut first)
        };
        parks(|| condvar.wait(guard()), notify);
        parks(|| condvar.wait_timeout(guard(), AGES), notify);
        parks(|| condvar.wait_while(guard(), only_at_first()), notify);
        parks(
            || condvar.wait_timeout_while(guard(), AGES, only_at_first()),
            notify,
        );
    });
}

#[test]
fn semaphores_park() {
    run_on(1, || {
        let semaphore = Arc::new(Semaphore::new(0));
        let add = || semaphore.add_permits(1);
        parks(|| semaphore.acquire().forget(), add);
        parks(|| semaphore.acquire_owned().forget(), add);
        parks(|| semaphore.acquire_timeout(AGES).unwrap().forget(), add);
        parks(
            || semaphore.acquire_owned_timeout(AGES).unwrap().forget(),
            add,
        );
    });
}

#[test]
fn waits_for_an_initialiser_park() {
    /// `call` is made while `initialise` is inside the closure that it was given.
    fn during<C: Sync>(cell: C, initialise: fn(&C, &dyn Fn()), call: fn(&C)) {
        let gate = Barrier::new(2);
        let hold = || (0..2).for_each(|_| _ = gate.wait());
        vt::scope(|scope| {
            scope.spawn_of_kind(|| initialise(&cell, &hold));
            gate.wait();
            parks(|| call(&cell), || gate.wait());
        });
    }

    run_on(1, || {
        let on_once = |call| during(Once::new(), |once, hold| once.call_once(hold), call);
        on_once(|once| once.call_once(|| ()));
        on_once(|once| once.call_once_force(|_| ()));
        on_once(Once::wait);
        on_once(Once::wait_force);
        let on_cell = |call| during(OnceLock::new(), |cell, hold| *cell.get_or_init(hold), call);
        on_cell(|cell| *cell.wait());
        on_cell(|cell| *cell.get_or_init(|| ()));
        on_cell(|cell| cell.set(()).unwrap_err());

        let gate = Barrier::new(2);
        let lazy = LazyLock::new(|| gate.wait());
        parks(
            || lazy.is_leader(),
            || parks(|| lazy.is_leader(), || gate.wait()),
        );
    });
}

#[test]
fn channels_park() {
    run_on(1, || {
        for capacity in [0, 1] {
            let (sender, receiver) = channel::bounded(capacity);
            parks(|| receiver.recv(), || sender.send(1));
            parks(|| receiver.recv_timeout(AGES), || sender.send(1));
            parks(|| receiver.iter().next(), || sender.send(1));
            parks(
                || vt::select! { recv(receiver) -> _ => () },
                || sender.send(1),
            );
            (0..capacity).for_each(|n| sender.send(n).unwrap());
            parks(|| sender.send(1), || receiver.recv());
            parks(|| sender.send_timeout(1, AGES), || receiver.recv());
            parks(
                || vt::select! { send(sender, &mut Some(1)) -> _ => () },
                || receiver.recv(),
            );
        }
        let calls: [fn(mpsc::Receiver<()>); 4] = [
            |receiver| receiver.recv().unwrap(),
            |receiver| receiver.recv_timeout(AGES).unwrap(),
            |receiver| receiver.iter().next().unwrap(),
            |receiver| receiver.into_iter().next().unwrap(),
        ];
        for call in calls {
            let (sender, receiver) = mpsc::channel();
            parks(|| call(receiver), || sender.send(()));
        }
        let (sender, receiver) = mpsc::sync_channel(0);
        parks(|| sender.send(()), || receiver.recv());
    });
}

#[test]
fn waits_for_readiness_and_for_futures_park() {
    run_on(1, || {
        let (near, far) = connected_pair();
        parks(|| vt::select! { readable(near) -> _ => () }, || drop(far));

        let (sender, receiver) = channel::unbounded();
        let other = receiver.clone();
        parks(
            || vt::block_on(vt::spawn(move || other.recv())),
            || sender.send(()),
        );
        let job = vt::spawn_blocking(move || receiver.recv());
        parks(|| vt::try_block_on(job), || sender.send(()));
    });
}
