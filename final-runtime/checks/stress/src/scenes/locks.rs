//! Every lock, taken in every way. Holders dawdle between a read and its write, so a
//! failure to exclude loses a count.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use final_runtime::sync::{
    Barrier, Condvar, LazyLock, Mutex, MutexGuard, Once, OnceLock, RwLock, RwLockWriteGuard,
    Semaphore,
};

use crate::actor::Actor;
use crate::ledger::{self, Token};

const TURNS: usize = 20;

/// Repeats `attempt`, which is given a number below four to choose its way by.
fn insist<T>(actor: &mut Actor, mut attempt: impl FnMut(&mut Actor, u8) -> Option<T>) -> T {
    loop {
        let way = actor.random.u8(..4);
        if let Some(success) = attempt(actor, way) {
            return success;
        }
    }
}

fn lock<'a, T>(actor: &mut Actor, mutex: &'a Mutex<T>) -> MutexGuard<'a, T> {
    insist(actor, |actor, way| match way {
        0 => mutex.try_lock().ok(),
        1 => Some(actor.briefly(|| mutex.lock_cancellable()).ok()?.unwrap()),
        _ => Some(mutex.lock().unwrap()),
    })
}

pub(super) fn increment(actor: &mut Actor, count: &mut usize) {
    let before = std::hint::black_box(*count);
    actor.dawdle();
    *count = before + 1;
}

pub(super) fn mutex(actor: &mut Actor) -> io::Result<()> {
    let (count, mutex) = (actor.random.usize(2..8), Arc::new(Mutex::new(0)));
    actor.crowd(count, &mutex, |actor, mutex, _| {
        for _ in 0..TURNS {
            let mut guard = lock(actor, mutex);
            increment(actor, &mut guard);
        }
    })?;
    assert_eq!(*mutex.try_lock().unwrap(), count * TURNS);
    Ok(())
}

pub(super) fn rwlock(actor: &mut Actor) -> io::Result<()> {
    let (count, lock) = (actor.random.usize(2..8), Arc::new(RwLock::new([0; 2])));
    actor.crowd(count, &lock, |actor, lock, _| {
        for _ in 0..TURNS {
            let mut writer = insist(actor, |actor, way| match way {
                0 => lock.try_write().ok(),
                1 => Some(actor.briefly(|| lock.write_cancellable()).ok()?.unwrap()),
                _ => Some(lock.write().unwrap()),
            });
            writer.iter_mut().for_each(|half| increment(actor, half));
            let downgrades = actor.random.bool();
            let downgraded = downgrades.then(|| RwLockWriteGuard::downgrade(writer));
            let reader = downgraded.unwrap_or_else(|| {
                insist(actor, |actor, way| match way {
                    0 => lock.try_read().ok(),
                    1 => Some(actor.briefly(|| lock.read_cancellable()).ok()?.unwrap()),
                    _ => Some(lock.read().unwrap()),
                })
            });
            let first = std::hint::black_box(reader[0]);
            actor.dawdle();
            assert_eq!(std::hint::black_box(&*reader)[1], first);
        }
    })?;
    assert_eq!(*lock.try_write().unwrap(), [count * TURNS; 2]);
    Ok(())
}

pub(super) fn semaphore(actor: &mut Actor) -> io::Result<()> {
    let permits = actor.random.usize(1..4);
    let shared = Arc::new((Semaphore::new(permits), AtomicUsize::new(permits)));
    actor.crowd(6, &shared, |actor, (semaphore, free), _| {
        for _ in 0..TURNS {
            let permit = insist(actor, |actor, way| match way {
                0 => semaphore.try_acquire(),
                1 => semaphore.acquire_timeout(actor.moment()),
                2 => actor.briefly(|| semaphore.acquire_cancellable()).ok(),
                _ => Some(semaphore.acquire()),
            });
            assert_ne!(free.fetch_sub(1, Relaxed), 0, "a permit too many");
            actor.dawdle();
            free.fetch_add(1, Relaxed);
            if actor.random.bool() {
                permit.forget();
                semaphore.add_permits(1);
            }
        }
    })?;
    assert_eq!(shared.0.available_permits(), permits);
    Ok(())
}

/// A queue of two places, with one notification for each change.
pub(super) fn condvar(actor: &mut Actor) -> io::Result<()> {
    #[derive(Default)]
    struct Queue {
        items: Mutex<VecDeque<Token>>,
        /// For producers and for consumers.
        changed: [Condvar; 2],
    }

    let pairs = actor.random.usize(1..4);
    let ids = actor.crowd(2 * pairs, &Arc::default(), |actor, queue: &Queue, index| {
        let (side, mut ids) = (index % 2, Vec::new());
        let (changed, must_wait_at) = (&queue.changed[side], [2, 0][side]);
        for _ in 0..TURNS {
            let mut items = lock(actor, &queue.items);
            while items.len() == must_wait_at {
                items = match actor.random.u8(..4) {
                    0 => changed.wait_timeout(items, actor.moment()).unwrap().0,
                    1 => match actor.briefly(|| changed.wait_cancellable(items)) {
                        Ok(items) => items.unwrap(),
                        Err(_) => lock(actor, &queue.items),
                    },
                    _ => changed.wait(items).unwrap(),
                };
            }
            if side == 0 {
                items.push_back(Token::new());
                ids.extend(items.back().map(Token::id));
            } else {
                ids.extend(items.pop_front().as_ref().map(Token::id));
            }
            drop(items);
            queue.changed[1 - side].notify_one();
        }
        ids
    })?;
    let of_side = |side| {
        ids.iter()
            .skip(side)
            .step_by(2)
            .flatten()
            .copied()
            .collect()
    };
    ledger::reconcile(of_side(0), of_side(1));
    Ok(())
}

pub(super) fn barrier(actor: &mut Actor) -> io::Result<()> {
    let count = actor.random.usize(1..6);
    let shared = Arc::new((Barrier::new(count), AtomicUsize::new(0), count));
    let leads = actor.crowd(count, &shared, |actor, (barrier, arrivals, count), _| {
        let leads = (1..=TURNS).filter(|turn| {
            actor.dawdle();
            arrivals.fetch_add(1, Relaxed);
            let passed = insist(actor, |actor, way| match way {
                0 => actor.briefly(|| barrier.wait_cancellable()).ok(),
                _ => Some(barrier.wait()),
            });
            assert!(arrivals.load(Relaxed) >= turn * count, "it opened early");
            passed.is_leader()
        });
        leads.count()
    })?;
    assert_eq!(leads.iter().sum::<usize>(), TURNS);
    Ok(())
}

/// Racing threads agree on one value, though its initialiser parks.
pub(super) fn once(actor: &mut Actor) -> io::Result<()> {
    let nap = actor.moment();
    let lazy = LazyLock::new(move || (final_runtime::sleep(nap), Token::new()).1);
    let shared = Arc::new((Once::new(), AtomicUsize::new(0), OnceLock::new(), lazy));
    let seen = actor.crowd(5, &shared, |actor, (once, calls, cell, lazy), _| {
        once.call_once(|| {
            actor.dawdle();
            calls.fetch_add(1, Relaxed);
        });
        assert_eq!(calls.load(Relaxed), 1);
        let first = cell.get_or_init(|| (actor.dawdle(), Token::new()).1);
        (first.id(), lazy.id())
    })?;
    assert_eq!(seen, [seen[0]; 5]);
    Ok(())
}
