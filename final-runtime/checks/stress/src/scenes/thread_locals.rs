//! `thread_local!` values, which are an actor's own unless it is compact.

use std::cell::{Cell, RefCell};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use final_runtime as vt;
use vt::sync::channel;

use crate::actor::{Actor, Kind};
use crate::ledger::{self, Token};
use crate::totals::TOTALS;

const UNMARKED: usize = usize::MAX;

thread_local! {
    static MARK: Cell<usize> = const { Cell::new(UNMARKED) };
    /// Its initialiser parks, so a compact actor must not use it.
    static LAZY: (Token, Vec<usize>) = {
        let token = Token::new();
        vt::yield_now();
        let copies = vec![token.id(); 8];
        (token, copies)
    };
    static FIRST: RefCell<Option<Farewell>> = const { RefCell::new(None) };
    /// The destructor of `FIRST` is the first to use it.
    static SECOND: RefCell<Option<Farewell>> = const { RefCell::new(None) };
}

fn carrier() -> std::thread::ThreadId {
    vt::on_carrier(|| std::thread::current().id())
}

/// Values are new in each thread, and stay with it. Compact actors write to the same keys.
pub(super) fn values(actor: &mut Actor) -> io::Result<()> {
    let play = |actor: &mut Actor, _: &(), _| {
        if actor.kind == Kind::Compact {
            for _ in 0..8 {
                MARK.set(actor.random.usize(..));
                actor.dawdle();
            }
            return;
        }
        assert_eq!(MARK.get(), UNMARKED, "a new thread has an old value");
        let me = std::thread::current().id();
        LAZY.with(|(token, copies)| {
            for _ in 0..8 {
                let (mark, before) = (actor.random.usize(..), carrier());
                MARK.set(mark);
                actor.dawdle();
                TOTALS.moves.add(usize::from(carrier() != before));
                assert_eq!((MARK.get(), std::thread::current().id()), (mark, me));
                assert_eq!(std::hint::black_box(copies)[..], [token.id(); 8]);
            }
        });
    };
    actor.crowd(6, &Arc::new(()), play).map(drop)
}

/// A value whose destructor parks, and then sends its token.
struct Farewell {
    token: Option<Token>,
    nap: Duration,
    log: channel::Sender<Token>,
    /// The destructor puts this in `SECOND`.
    next: Option<Box<Farewell>>,
    owner: std::thread::ThreadId,
}

impl Drop for Farewell {
    fn drop(&mut self) {
        vt::sleep(self.nap);
        vt::yield_now();
        assert_eq!(std::thread::current().id(), self.owner);
        if let Some(next) = self.next.take() {
            SECOND.set(Some(*next));
        }
        self.log.send(self.token.take().unwrap()).unwrap();
    }
}

/// Each destructor runs once, on its own thread, and before that thread's `join` returns.
pub(super) fn destructors(actor: &mut Actor) -> io::Result<()> {
    let (log, entries) = channel::unbounded();
    let owner = actor.spawn(move |actor| {
        // A compact actor's values would last as long as its run stack.
        if actor.kind == Kind::Compact {
            return Ok((actor.kind, Vec::new()));
        }
        let mut sent = Vec::new();
        let mut farewell = |next| {
            let token = Token::new();
            sent.push(token.id());
            Farewell {
                token: Some(token),
                nap: actor.moment(),
                log: log.clone(),
                next,
                owner: std::thread::current().id(),
            }
        };
        let second = farewell(None);
        FIRST.set(Some(farewell(Some(Box::new(second)))));
        actor.dawdle();
        Ok((actor.kind, sent))
    })?;
    let (kind, sent) = owner.finish(actor)?;
    // An actor on an OS thread gives its result before its thread has ended.
    let tokens = if kind == Kind::OsThread {
        Vec::from_iter(entries)
    } else {
        Vec::from_iter(entries.try_iter())
    };
    ledger::reconcile(sent, tokens.iter().map(Token::id).collect());
    Ok(())
}
