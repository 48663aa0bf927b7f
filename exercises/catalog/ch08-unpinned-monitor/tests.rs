use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use ch08_pinning::state::State::{Finished, Parked};
use ch08_pinning::{self as vt, JoinHandle};
use support::panics;

use super::exercise::Monitor;

support::steering!(vt);

/// Starts a thread that runs `section` inside the monitor.
fn inside(name: &str, monitor: &Arc<Monitor>, section: fn(&Monitor)) -> JoinHandle<()> {
    let monitor = monitor.clone();
    start(name, move || monitor.synchronized(|| section(&monitor)))
}

fn visitor(monitor: &Arc<Monitor>) -> JoinHandle<()> {
    inside("visitor", monitor, |_| ())
}

fn finishes(handle: JoinHandle<()>) {
    assert_eq!(
        settle(&handle),
        Finished,
        "{} is still waiting",
        handle.thread().name()
    );
    handle.join().unwrap();
}

mod behaviour {
    use super::*;

    #[test]
    fn the_holder_can_leave_its_carrier() {
        run(|| assert_eq!(Monitor::default().synchronized(wait_once), Parked));
    }

    #[test]
    fn a_neighbour_parks_until_the_outermost_section_ends() {
        run(|| {
            let monitor = Arc::new(Monitor::default());
            let neighbour = monitor.synchronized(|| {
                let again = || monitor.synchronized(|| visitor(&monitor));
                let neighbour = support::waiting("the holder", "its own monitor", again);
                assert_eq!(settle(&neighbour), Parked, "it got in beside the holder");
                neighbour
            });
            finishes(neighbour);
        });
    }

    #[test]
    fn waiters_go_on_once_the_notifier_has_left() {
        run(|| {
            let monitor = Arc::new(Monitor::default());
            let waiters = ["a", "b", "c"].map(|name| inside(name, &monitor, Monitor::wait));
            monitor.synchronized(|| {
                monitor.notify_all();
                assert_eq!(
                    waiters.each_ref().map(settle),
                    [Parked; 3],
                    "the monitor is held"
                );
            });
            waiters.into_iter().for_each(finishes);
        });
    }
}

mod edge {
    use super::*;

    #[test]
    fn wait_gives_up_every_level_and_takes_them_all_back() {
        run(|| {
            let monitor = Arc::new(Monitor::default());
            let theirs = monitor.clone();
            let deep = start("deep", move || {
                theirs.synchronized(|| {
                    theirs.synchronized(|| theirs.synchronized(|| theirs.wait()));
                    assert_eq!(settle(&visitor(&theirs)), Parked, "one level is still held");
                });
            });
            finishes(inside("notifier", &monitor, Monitor::notify_all));
            support::waiting("the test", "`deep` to finish", || deep.join()).unwrap();
            support::waiting("the test", "the monitor", || monitor.synchronized(|| ()));
        });
    }

    #[test]
    fn wait_lets_in_a_thread_that_was_already_at_the_door() {
        run(|| {
            let monitor = Arc::new(Monitor::default());
            monitor.synchronized(|| {
                inside("notifier", &monitor, Monitor::notify_all);
                support::waiting("the holder", "a notification", || monitor.wait());
            });
        });
    }

    #[test]
    fn only_a_later_notification_ends_a_wait() {
        run(|| {
            let monitor = Arc::new(Monitor::default());
            finishes(inside("early notifier", &monitor, Monitor::notify_all));
            let waiter = inside("waiter", &monitor, Monitor::wait);
            waiter.thread().unpark();
            finishes(monitor.synchronized(|| visitor(&monitor)));
            assert_eq!(settle(&waiter), Parked, "nobody has notified it");
            finishes(inside("notifier", &monitor, Monitor::notify_all));
            finishes(waiter);
        });
    }

    #[test]
    fn a_panic_leaves_just_the_sections_that_it_unwinds() {
        run(|| {
            let monitor = Arc::new(Monitor::default());
            let fail = || monitor.synchronized(|| panic!("this test expects a panic"));
            let neighbour = monitor.synchronized(|| {
                assert!(panics(fail));
                let neighbour = visitor(&monitor);
                assert_eq!(
                    settle(&neighbour),
                    Parked,
                    "the outer section has not ended"
                );
                neighbour
            });
            finishes(neighbour);
            assert!(panics(fail));
            finishes(visitor(&monitor));
        });
    }

    #[test]
    fn only_the_holder_may_wait_or_notify() {
        run(|| {
            let monitor = Arc::new(Monitor::default());
            let misuse = || {
                for call in [Monitor::notify_all, Monitor::wait] {
                    let monitor = monitor.clone();
                    finishes(start("outsider", move || {
                        assert!(panics(|| call(&monitor)))
                    }));
                }
            };
            misuse();
            let neighbour = monitor.synchronized(|| {
                misuse();
                let neighbour = visitor(&monitor);
                assert_eq!(settle(&neighbour), Parked, "the outsider released it");
                neighbour
            });
            finishes(neighbour);
        });
    }

    #[test]
    fn threads_take_turns_on_several_carriers() {
        let shared = Arc::new((Monitor::default(), AtomicUsize::new(0)));
        let players = [0, 1, 2, 3].map(|player| (player, shared.clone()));
        let play = |(player, shared): (usize, Arc<(Monitor, AtomicUsize)>)| {
            let (monitor, turn) = &*shared;
            for _ in 0..25 {
                monitor.synchronized(|| {
                    while turn.load(SeqCst) % 4 != player {
                        support::waiting("a player", "its turn", || monitor.wait());
                    }
                    monitor.notify_all();
                    vt::yield_now();
                    turn.fetch_add(1, SeqCst);
                });
            }
        };
        vt::run_on(3, move || {
            _ = players.map(|player| vt::spawn(move || play(player)))
        });
        assert_eq!(shared.1.load(SeqCst), 100);
    }
}
