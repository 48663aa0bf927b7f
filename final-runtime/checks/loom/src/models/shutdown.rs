use std::rc::Rc;

use super::fixtures::scheduler::{serve, workers};
use super::{Data, check, share};
use crate::cancel_flag::{Flag, Listeners};
use crate::queue::Entry;
use crate::registry::Registry;
use crate::rt::park::Wait;
use crate::rt::task::{self, Runnable, Thread};

#[test]
fn a_carrier_whose_last_thread_ends_as_the_scheduler_closes_stops() {
    check(4, || {
        let workers = workers(1);
        assert!(workers.shutdown.admit_from_outside());
        workers.inject(Entry::Ready(Runnable::woken(1)));
        let carrier = share(&workers, |workers| serve(workers, 0));
        workers.close();
        assert_eq!(carrier.join(), 1);
    });
}

#[test]
fn every_carrier_stops_and_none_before_the_last_thread_has_ended() {
    check(2, || {
        let shared = Rc::new((workers(2), Data::default()));
        assert!(shared.0.shutdown.admit_from_outside());
        let busy = share(&shared, |(workers, work)| {
            work.add(1);
            workers.shutdown.counter(Some(0)).count_ending();
            serve(workers, 0);
        });
        let idle = share(&shared, |(workers, work)| {
            serve(workers, 1);
            assert_eq!(work.get(), 1);
        });
        shared.0.close();
        idle.join();
        busy.join();
    });
}

#[test]
fn a_spawn_that_races_a_shutdown_is_run_or_refused() {
    check(3, || {
        let workers = workers(1);
        let spawner = share(&workers, |workers| {
            let is_admitted = workers.shutdown.admit_from_outside();
            if is_admitted {
                workers.inject(Entry::Ready(Runnable::woken(1)));
            }
            u32::from(is_admitted)
        });
        workers.close();
        assert_eq!(serve(&workers, 0), spawner.join());
    });
}

/// A thread calls `register` and then waits to be cancelled, while the runtime shuts down.
fn shutdown_reaches(
    registry: Registry<Thread>,
    register: impl FnOnce(&Registry<Thread>) + 'static,
) {
    let shared = Rc::new((registry, Flag::default()));
    let thread = share(&shared, |(registry, flag)| {
        register(registry);
        while !flag.is_raised() {
            Wait::FOREVER.park();
        }
    });
    let (registry, flag) = &*shared;
    drop(Listeners::<()>::new().raise(flag));
    registry.for_each(|thread| thread.clone().wake());
    thread.join();
}

#[test]
fn a_shutdown_reaches_a_thread_that_is_starting() {
    check(4, || {
        shutdown_reaches(Registry::new(2), |registry| {
            registry.insert(1, task::current());
        });
    });
}

#[test]
fn a_shutdown_reaches_a_thread_while_those_before_it_end() {
    check(4, || {
        let registry = Registry::new(1);
        let earlier = [(); 2].map(|()| registry.insert(0, Thread::default()));
        shutdown_reaches(registry, move |registry| {
            registry.insert(0, task::current());
            for key in earlier {
                registry.remove(key);
            }
        });
    });
}
