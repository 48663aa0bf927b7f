//! Spawning, parking, panics, context and the compensator pool.

use std::cell::{Cell, RefCell};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use final_runtime as vt;
use vt::sync::{Mutex, OnceLock, channel};

use crate::actor::Actor;
use crate::ledger::{self, Token};
use crate::panics::{OnDrop, as_error, catching, expect_planned, unwind};

/// Each thread of a random tree runs once, whether it is joined or detached.
pub(super) fn tree(actor: &mut Actor) -> io::Result<()> {
    type Log = channel::Sender<io::Result<usize>>;

    /// Returns how many threads it has started.
    fn grow(actor: &mut Actor, depth: u32, log: &Log) -> io::Result<usize> {
        let (count, mut children) = (actor.random.usize(..=depth as usize), Vec::new());
        for _ in 0..count {
            let log = log.clone();
            let child = actor.spawn(move |child| {
                let started = grow(child, depth - 1, &log);
                log.send(started).unwrap();
                Ok(())
            });
            // A detached thread could not say that it was refused a stack.
            if crate::fault::is_short() || actor.random.bool() || child.is_err() {
                children.push(child);
            }
            actor.dawdle();
        }
        let joined = Vec::from_iter(children.into_iter().map(|child| child?.finish(actor)));
        joined.into_iter().collect::<io::Result<()>>()?;
        Ok(count)
    }

    let (log, entries) = channel::unbounded();
    let root = grow(actor, 5, &log);
    drop(log);
    let entries = Vec::from_iter(entries);
    let ran = entries.len();
    assert_eq!(root? + entries.into_iter().sum::<io::Result<usize>>()?, ran);
    Ok(())
}

/// A turn goes round a ring of threads, by `park` and `unpark` alone.
pub(super) fn park_ring(actor: &mut Actor) -> io::Result<()> {
    const LAPS: usize = 20;
    let count = actor.random.usize(2..6);
    let members = Vec::from_iter((0..count).map(|_| OnceLock::<vt::Thread>::new()));
    let ring = Arc::new((members, AtomicUsize::new(0)));
    actor.crowd(count, &ring, |actor, (members, turn), me| {
        members[me].set(vt::current()).unwrap();
        let next = members[(me + 1) % members.len()].wait();
        for lap in 0..LAPS {
            while turn.load(SeqCst) != lap * members.len() + me {
                match actor.random.u8(..4) {
                    0 => vt::park_timeout(actor.moment()),
                    1 => _ = actor.briefly(vt::park_cancellable),
                    _ => vt::park(),
                }
            }
            turn.fetch_add(1, SeqCst);
            next.unpark();
        }
    })?;
    assert_eq!(ring.1.load(SeqCst), LAPS * count);
    Ok(())
}

/// A thread parks while it unwinds. It poisons its own lock, and nobody else's.
pub(super) fn panics(actor: &mut Actor) -> io::Result<()> {
    let (ours, theirs) = (Mutex::new(()), Arc::new(Mutex::new(())));
    let (guard, lock) = (ours.lock(), Arc::clone(&theirs));
    let victim = actor.spawn::<()>(move |victim| {
        let _held = (lock.lock(), Token::new());
        let _parks = OnDrop(|| {
            (0..4).for_each(|_| victim.dawdle());
            assert!(vt::panicking());
        });
        unwind()
    })?;
    for _ in 0..4 {
        actor.dawdle();
        assert!(!vt::panicking());
    }
    drop(guard);
    expect_planned(victim.join(actor))?;
    assert!(theirs.is_poisoned() && !ours.is_poisoned());
    Ok(())
}

/// Locals, scoped values and frames stay with their thread.
pub(super) fn context(actor: &mut Actor) -> io::Result<()> {
    vt::local!(static VISITS: Cell<usize> = Cell::new(0));
    vt::local!(static KEEPSAKE: RefCell<Option<Token>> = RefCell::new(None));
    static BOUND: vt::ScopedValue<Token> = vt::ScopedValue::new();

    fn descend(actor: &mut Actor, depth: usize) {
        let token = Token::new();
        let frame = std::hint::black_box([token.id(); 64]);
        KEEPSAKE.set(Some(Token::new()));
        BOUND.bind(token, || {
            actor.dawdle();
            assert_eq!(VISITS.replace(depth + 1), depth);
            if actor.random.u8(..8) > 0 && depth < 20 {
                descend(actor, depth + 1);
            }
            actor.dawdle();
            assert_eq!(*std::hint::black_box(&frame), [BOUND.with(Token::id); 64]);
        });
    }

    let play = |actor: &mut Actor, _: &(), _| {
        descend(actor, 0);
        assert!(!BOUND.is_bound());
    };
    actor.crowd(4, &Arc::new(()), play).map(drop)
}

/// Each job runs once, and its result or its panic comes back.
pub(super) fn blocking_calls(actor: &mut Actor) -> io::Result<()> {
    let (mut sent, mut received) = (Vec::new(), Vec::new());
    for _ in 0..8 {
        let (token, nap) = (Token::new(), actor.moment());
        sent.push(token.id());
        let job = move || {
            vt::sleep(nap);
            token
        };
        match actor.random.u8(..4) {
            0 => vt::blocking(|| received.push(job().id())),
            1 => received.push(vt::blocking(|| vt::blocking(job)).id()),
            2 => received.push(vt::spawn_blocking(job).join().map_err(as_error)?.id()),
            _ => {
                expect_planned(catching(|| vt::blocking(|| unwind())))?;
                received.push(job().id());
            }
        }
    }
    ledger::reconcile(sent, received);
    Ok(())
}
