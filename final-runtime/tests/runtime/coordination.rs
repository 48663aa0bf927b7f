//! What std does not promise or does not have: fairness, semaphores, and channels with
//! several receivers.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use vt::sync::channel::{self, SendTimeoutError};
use vt::sync::{Arc, RwLock, Semaphore};

use crate::every_kind::{SpawnOfKind, vt};
use crate::harness::{Flag, MOMENT, everywhere, join_all, run_on, unwind, with_deadline};

/// Runs `work` on eight virtual threads and two OS threads.
fn on_both_kinds(work: impl Fn() + Sync) {
    std::thread::scope(|os| {
        (0..2).for_each(|_| drop(os.spawn(&work)));
        vt::scope(|scope| (0..8).for_each(|_| drop(scope.spawn_of_kind(&work))));
    });
}

/// On one carrier, `hog` retakes what it held before anyone else can run.
fn is_not_starved<G, H>(hog: impl Fn() -> G + Sync, victim: impl FnOnce() -> H) {
    let served = Flag::default();
    vt::scope(|scope| {
        for _ in 0..2 {
            scope.spawn_of_kind(|| {
                while !served.is_raised() {
                    let _held = hog();
                    vt::yield_now();
                }
            });
        }
        vt::sleep(MOMENT);
        drop(victim());
        served.raise();
    });
}

#[test]
fn neither_readers_nor_writers_nor_permit_holders_starve_a_waiter() {
    run_on(1, || {
        let (lock, semaphore) = (RwLock::new(()), Semaphore::new(2));
        is_not_starved(|| lock.read(), || lock.write());
        is_not_starved(|| lock.write(), || lock.read());
        is_not_starved(|| lock.write(), || lock.write());
        is_not_starved(|| semaphore.acquire(), || semaphore.acquire());
    });
}

#[test]
fn a_read_write_lock_and_a_semaphore_hold_between_virtual_and_os_threads() {
    with_deadline(|| {
        let (lock, semaphore) = (RwLock::new([0, 0]), Semaphore::new(3));
        let inside = AtomicUsize::new(0);
        on_both_kinds(|| {
            for round in 0..100 {
                let _permit = semaphore.acquire();
                assert!(inside.fetch_add(1, SeqCst) < 3);
                if round % 4 == 0 {
                    for half in lock.write().unwrap().iter_mut() {
                        *half += 1;
                        vt::yield_now();
                    }
                }
                let halves = *lock.read().unwrap();
                assert_eq!(halves[0], halves[1]);
                inside.fetch_sub(1, SeqCst);
            }
        });
        assert_eq!(
            (*lock.read().unwrap(), semaphore.available_permits()),
            ([250; 2], 3)
        );
    });
}

#[test]
fn permits_are_counted_through_moves_panics_and_forgetting() {
    everywhere(|| {
        let semaphore = Arc::new(Semaphore::new(2));
        let (owned, borrowed) = (semaphore.acquire_owned(), semaphore.acquire());
        assert!(semaphore.try_acquire_owned().is_none());
        assert!(semaphore.acquire_owned_timeout(MOMENT).is_none());
        let holder = vt::spawn(move || {
            let _permit = owned;
            unwind("holding")
        });
        semaphore.acquire_owned().forget();
        holder.join().unwrap_err();
        borrowed.forget();
        assert_eq!(
            (semaphore.available_permits(), Arc::strong_count(&semaphore)),
            (0, 1)
        );

        let waiters = [(); 3].map(|()| Arc::clone(&semaphore));
        let waiters = waiters.map(|semaphore| vt::spawn(move || semaphore.acquire_owned()));
        vt::sleep(MOMENT);
        semaphore.add_permits(3);
        drop(join_all(waiters));
        assert_eq!(semaphore.available_permits(), 3);
    });
}

#[test]
fn a_timeout_that_races_a_release_leaves_the_permit_to_the_next_waiter() {
    everywhere(|| {
        let semaphore = Semaphore::new(1);
        for round in 0..100 {
            let permit = semaphore.acquire();
            vt::scope(|scope| {
                scope.spawn_of_kind(|| drop(semaphore.acquire_timeout(Duration::from_millis(1))));
                scope.spawn_of_kind(|| drop(semaphore.acquire()));
                vt::sleep(Duration::from_micros(round * 20));
                drop(permit);
            });
            assert_eq!(semaphore.available_permits(), 1);
        }
    });
}

#[test]
fn each_message_reaches_exactly_one_of_many_receivers() {
    with_deadline(|| {
        for (sender, receiver) in [
            channel::bounded(0),
            channel::bounded(2),
            channel::unbounded(),
        ] {
            let (next, received) = (AtomicUsize::new(0), vt::sync::Mutex::new(Vec::new()));
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    on_both_kinds(|| {
                        let mine = Vec::from_iter(receiver.clone());
                        received.lock().unwrap().extend(mine);
                    });
                });
                on_both_kinds(|| {
                    (0..100).for_each(|_| sender.send(next.fetch_add(1, SeqCst)).unwrap());
                });
                drop(sender);
            });
            let mut received = received.into_inner().unwrap();
            received.sort_unstable();
            assert_eq!(received, Vec::from_iter(0..1000));
        }
    });
}

#[test]
fn a_channel_stays_open_until_its_last_receiver_goes() {
    everywhere(|| {
        for capacity in [0, 1] {
            let (sender, first) = channel::bounded(capacity);
            let second = first.clone();
            (0..capacity).for_each(|n| sender.send(n).unwrap());
            drop(first);
            assert_eq!(
                (second.len(), sender.capacity()),
                (capacity, Some(capacity))
            );
            assert_eq!(
                sender.send_timeout(7, MOMENT),
                Err(SendTimeoutError::Timeout(7))
            );
            drop(second);
            assert_eq!(
                sender.send_timeout(7, MOMENT),
                Err(SendTimeoutError::Disconnected(7))
            );
        }
    });
}

/// Makes seeded calls on one channel, none of which has to wait, and gives a transcript.
macro_rules! transcript {
    ($seed:expr, $channel:expr, $send:ident) => {{
        let mut random = fastrand::Rng::with_seed($seed);
        let (sender, receiver) = $channel;
        let (mut senders, mut receiver) = (vec![sender], Some(receiver));
        // Its count shows when messages are dropped. std's bounded channels may keep
        // them for longer than the receiver, so it is read only while that lives.
        let token = Arc::new(());
        let step = |n| match (random.u8(..100), senders.last(), &receiver) {
            (0..45, Some(sender), _) => {
                let sent = sender.$send((n, Arc::clone(&token)));
                format!("{:?}", sent.map_err(|error| error.to_string()))
            }
            (45..60, _, Some(receiver)) => format!("{:?}", receiver.try_recv()),
            (60..70, _, Some(receiver)) => format!("{:?}", receiver.recv_timeout(Duration::ZERO)),
            (70..75, _, Some(receiver)) => format!("{:?}", Vec::from_iter(receiver.try_iter())),
            (75..80, None, Some(receiver)) => format!("{:?}", receiver.recv()),
            (80..88, Some(sender), _) => format!("{:?}", senders.push(sender.clone())),
            (88..93, ..) => format!("{:?}", senders.pop().is_some()),
            (93, ..) => format!("{:?}", receiver.take().is_some()),
            (_, _, receiver) => {
                format!("{:?}", receiver.as_ref().map(|_| Arc::strong_count(&token)))
            }
        };
        (0..100).map(step).collect::<Vec<_>>()
    }};
}

#[test]
fn sequences_of_channel_calls_agree_with_std() {
    use std::sync::mpsc as theirs;
    use vt::sync::mpsc as ours;

    run_on(1, || {
        for seed in 0..300 {
            let expected = transcript!(seed, theirs::channel(), send);
            assert_eq!(
                transcript!(seed, ours::channel(), send),
                expected,
                "seed {seed}"
            );
            assert_eq!(
                transcript!(seed, channel::unbounded(), send),
                expected,
                "seed {seed}"
            );

            let bound = seed as usize % 5;
            let expected = transcript!(seed, theirs::sync_channel(bound), try_send);
            assert_eq!(
                transcript!(seed, ours::sync_channel(bound), try_send),
                expected,
                "seed {seed}"
            );
            assert_eq!(
                transcript!(seed, channel::bounded(bound), try_send),
                expected,
                "seed {seed}"
            );
        }
    });
}
