//! A thread that takes part in a scene, and how it starts others of any kind.
//!
//! Any scene may run on a compact thread, so all of them keep that kind's contract. They lend
//! their stacks only through the library's calls, and a compact actor never parks in the
//! initialiser of a `thread_local!`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use final_runtime as vt;
use vt::sync::channel;

use crate::fault::{self, Fault};
use crate::ledger::Token;
use crate::playing::{Ending, Playing, spawn_os_thread};
use crate::scenes::Scene;
use crate::totals::TOTALS;

/// What the actors of a round share.
pub(crate) struct Stage {
    pub(crate) runtime: vt::Handle,
    pub(crate) folder: PathBuf,
    pub(crate) fault: Fault,
}

impl Stage {
    /// A name in the round's folder that nothing else has.
    pub(crate) fn new_path(&self) -> PathBuf {
        self.folder.join(Token::new().id().to_string())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// It is bound to an OS thread where the runtime's threads are.
    Ordinary,
    Compact,
    /// Its children run on the default runtime.
    OsThread,
}

pub(crate) struct Actor {
    pub(crate) random: Rng,
    pub(crate) stage: Arc<Stage>,
    pub(crate) kind: Kind,
}

/// What an actor is to do. An error is the OS's refusal; a failed check panics.
pub(crate) type Part<T> = Box<dyn FnOnce(&mut Actor) -> io::Result<T> + Send>;

pub(crate) fn part<T>(f: impl FnOnce(&mut Actor) -> io::Result<T> + Send + 'static) -> Part<T> {
    Box::new(f)
}

impl Actor {
    pub(crate) fn director(stage: &Arc<Stage>, random: Rng) -> Self {
        let (stage, kind) = (Arc::clone(stage), Kind::OsThread);
        Self {
            random,
            stage,
            kind,
        }
    }

    /// An actor for another thread. How many choices that makes does not change this one's.
    pub(crate) fn understudy(&mut self, kind: Kind) -> Self {
        let (random, stage) = (self.random.fork(), Arc::clone(&self.stage));
        Self {
            random,
            stage,
            kind,
        }
    }

    /// Has a thread of any kind that suits `scene` play it.
    pub(crate) fn lead(&mut self, scene: &Scene) -> io::Result<()> {
        let kind = match self.any_kind() {
            Kind::Compact if scene.lends_its_stack => Kind::Ordinary,
            kind => kind,
        };
        self.spawn_as(kind, Box::new(scene.play))?.finish(self)
    }

    fn any_kind(&mut self) -> Kind {
        match self.random.u8(..16) {
            0 => Kind::OsThread,
            1..6 => Kind::Compact,
            _ => Kind::Ordinary,
        }
    }

    pub(crate) fn spawn<T: Send + 'static>(
        &mut self,
        part: impl FnOnce(&mut Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<Playing<T>> {
        let kind = self.any_kind();
        self.spawn_as(kind, Box::new(part))
    }

    /// Starts an ordinary thread of the round's runtime, from anywhere.
    pub(crate) fn spawn_on_stage<T: Send + 'static>(
        &mut self,
        part: impl FnOnce(&mut Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<Playing<T>> {
        let body = self.body(Kind::Ordinary, Box::new(part));
        let thread = vt::Builder::new().spawn_on(&self.stage.runtime, body);
        thread.map(Playing::Virtual)
    }

    fn spawn_as<T: Send + 'static>(&mut self, kind: Kind, part: Part<T>) -> io::Result<Playing<T>> {
        let (builder, body) = (vt::Builder::new(), self.body(kind, part));
        match kind {
            Kind::Ordinary => builder.spawn(body),
            // SAFETY: every part keeps the contract, as the head of this file says.
            Kind::Compact => unsafe { builder.spawn_compact(body) },
            Kind::OsThread => return spawn_os_thread(body),
        }
        .map(Playing::Virtual)
    }

    /// Both the closure and its result carry a token.
    fn body<T>(&mut self, kind: Kind, part: Part<T>) -> impl FnOnce() -> Ending<T> + use<T> {
        let (mut actor, token) = (self.understudy(kind), Token::new());
        move || {
            TOTALS.actors[kind as usize].add(1);
            let me = vt::current().id();
            let result = part(&mut actor);
            assert_eq!(vt::current().id(), me);
            assert_eq!(vt::is_virtual(), kind != Kind::OsThread);
            (result, token)
        }
    }

    /// Plays parts that may wait for each other, and gives their results in order.
    pub(crate) fn together<T: Send + 'static>(
        &mut self,
        parts: impl IntoIterator<Item = Part<T>>,
    ) -> io::Result<Vec<T>> {
        let parts = Vec::from_iter(parts);
        // When a thread may be refused, none begins until all have started. Each one's
        // sender goes when it starts, or with its closure if it never does.
        let (pending, all_settled) = channel::bounded::<()>(0);
        let missing = Arc::new(AtomicUsize::new(parts.len()));
        let is_gated = fault::is_short();
        let start = |part: Part<T>| {
            let (pending, all_settled) = (pending.clone(), all_settled.clone());
            let missing = Arc::clone(&missing);
            self.spawn(move |actor| {
                missing.fetch_sub(1, Relaxed);
                drop(pending);
                let is_off = is_gated && all_settled.recv().is_err() && missing.load(Relaxed) > 0;
                (!is_off).then(|| part(actor)).transpose()
            })
        };
        let cast = Vec::from_iter(parts.into_iter().map(start));
        drop(pending);
        let results = Vec::from_iter(cast.into_iter().map(|playing| playing?.finish(self)));
        let results: Vec<_> = results.into_iter().collect::<io::Result<_>>()?;
        Ok(results.into_iter().map(Option::unwrap).collect())
    }

    /// Has `count` actors play one part, on something that they share.
    pub(crate) fn crowd<S: Send + Sync + 'static, T: Send + 'static>(
        &mut self,
        count: usize,
        shared: &Arc<S>,
        play: fn(&mut Self, &S, usize) -> T,
    ) -> io::Result<Vec<T>> {
        let parts = (0..count).map(|index| {
            let shared = Arc::clone(shared);
            part(move |actor| Ok(play(actor, &shared, index)))
        });
        self.together(parts)
    }

    /// A time that is often over before the wait begins, and often just as it ends.
    pub(crate) fn moment(&mut self) -> Duration {
        let longest = 1 << self.random.u32(..12);
        Duration::from_micros(self.random.u64(..longest))
    }

    /// Calls `f` with a deadline that is a moment away.
    pub(crate) fn briefly<T>(&mut self, f: impl FnOnce() -> T) -> T {
        vt::timeout(self.moment(), f)
    }

    /// May let others run. It never waits for one of them.
    pub(crate) fn dawdle(&mut self) {
        match self.random.u8(..32) {
            0 => vt::sleep(self.moment()),
            1 => vt::park_timeout(self.moment()),
            2..12 => vt::yield_now(),
            _ => {}
        }
    }

    /// Up to `most` random bytes, and few as often as many.
    pub(crate) fn noise(&mut self, most: usize) -> Vec<u8> {
        let most = most >> self.random.u32(..8);
        let mut bytes = vec![0; self.random.usize(1..=most)];
        self.random.fill(&mut bytes);
        bytes
    }
}
