//! What can cancel the calling thread at this moment.
//!
//! Nothing is pushed down the tree of threads. Each thread has a chain of the flags
//! above it, which it shares with its ancestors, and looks along that:
//!
//! ```text
//! own flag    token <- owner of my scope <- its task scope <- its owner    shutdown
//!             `----------------------- links -------------------------'
//! ```
//!
//! A thread listens to those flags from the first time that it parks in a cancellable
//! wait. So one that never does pays nothing, and one that often does pays once.

use std::cell::{OnceCell, RefCell};
use std::iter;
use std::sync::Arc;

use super::listening::{Listener, Listening};
use super::{Cancelled, Flag};
use crate::runtime;
use crate::thread::{self, Thread, context, with_mounted};
use crate::time::Instant;

#[derive(Clone, Default)]
pub(crate) struct Limits {
    /// The earliest of the deadlines in force.
    pub(super) deadline: Option<Instant>,
    innermost: Option<Arc<Link>>,
    ignores_own_flag: bool,
    ignores_shutdown: bool,
}

struct Link {
    source: Source,
    outer: Option<Arc<Link>>,
}

enum Source {
    Token(Arc<Flag>),
    /// A thread that waits for this one, or for an ancestor, in a scope.
    Owner(Thread),
}

impl Link {
    fn flag(&self) -> &Flag {
        match &self.source {
            Source::Token(flag) => flag,
            Source::Owner(thread) => thread.cancel_flag(),
        }
    }
}

/// What a thread hands down to those that work for it and end before it goes on.
#[derive(Default)]
pub(crate) struct Bequest {
    limits: Limits,
    /// Becomes a link when the first of them asks, which in most scopes none does.
    owner: Option<Thread>,
}

impl Bequest {
    #[inline]
    pub(crate) fn of_caller() -> Self {
        let known = context::peek(|context| Some(context.watch.limits.get()?.borrow().clone()));
        let mut limits = known.flatten().or_else(inherited).unwrap_or_default();
        let owner = (!std::mem::take(&mut limits.ignores_own_flag)).then(thread::current);
        Self { limits, owner }
    }

    pub(crate) fn limits(&mut self) -> Limits {
        if let Some(owner) = self.owner.take() {
            self.limits.link(Source::Owner(owner));
        }
        self.limits.clone()
    }
}

impl Limits {
    pub(super) const SHIELDED: Self = Self {
        deadline: None,
        innermost: None,
        ignores_own_flag: true,
        ignores_shutdown: true,
    };

    /// Runs `f` on a thread of the compensator pool, for the thread that made `self`.
    pub(crate) fn on_compensator<R>(mut self, f: impl FnOnce() -> R) -> R {
        // The OS thread goes on to work for others, and a shutdown does not wake it.
        self.ignores_own_flag = true;
        if !self.ignores_shutdown {
            runtime::with_shutdown_flag(|flag| self.add_token(flag));
        }
        amend(|limits| *limits = self, f)
    }

    pub(super) fn add_token(&mut self, flag: &Arc<Flag>) {
        self.link(Source::Token(Arc::clone(flag)));
    }

    fn link(&mut self, source: Source) {
        let outer = self.innermost.take();
        self.innermost = Some(Arc::new(Link { source, outer }));
    }

    fn links(&self) -> impl Iterator<Item = &Arc<Link>> {
        iter::successors(self.innermost.as_ref(), |link| link.outer.as_ref())
    }

    #[inline]
    fn any_flag(&self, mut test: impl FnMut(&Flag) -> bool) -> bool {
        (!self.ignores_own_flag && with_own_flag(&mut test))
            || self.links().any(|link| test(link.flag()))
            || (!self.ignores_shutdown
                && runtime::with_shutdown_flag(|flag| test(flag)) == Some(true))
    }
}

#[inline]
fn with_own_flag(test: &mut impl FnMut(&Flag) -> bool) -> bool {
    with_mounted(|me| test(&me.cancelled)).unwrap_or_else(|| test(thread::current().cancel_flag()))
}

/// What the caller's scope hands down, if it is a scoped thread.
#[inline]
fn inherited() -> Option<Limits> {
    with_mounted(|me| Some(me.task().scope()?.limits()))?
}

/// Cancellation's part of a thread's context.
#[derive(Default)]
pub(crate) struct Watch {
    limits: OnceCell<RefCell<Limits>>,
    /// The links that the thread listens to, the outermost first. If one is here, so
    /// are all those outside it.
    heard: RefCell<Vec<(Listening, Arc<Link>)>>,
}

impl Watch {
    fn limits(&self) -> &RefCell<Limits> {
        self.limits
            .get_or_init(|| RefCell::new(inherited().unwrap_or_default()))
    }
}

/// Shows the caller's limits to `look`. A thread that has none allocates nothing.
#[inline]
fn with_limits<R>(look: impl FnOnce(&Limits) -> R) -> R {
    let is_scoped = || with_mounted(|me| me.task().scope().is_some());
    let is_known = context::peek(|context| context.watch.limits.get().is_some());
    match is_known == Some(true) || is_scoped() == Some(true) {
        true => context::with(|context| look(&context.watch.limits().borrow())),
        false => look(&Limits::default()),
    }
}

/// Runs `f` with `change` made to the caller's limits.
pub(super) fn amend<R>(change: impl FnOnce(&mut Limits), f: impl FnOnce() -> R) -> R {
    struct Restore<'a> {
        watch: &'a Watch,
        outer: Limits,
        heard_before: usize,
    }

    impl Drop for Restore<'_> {
        fn drop(&mut self) {
            // What it began to hear meanwhile is kept, if it is outside this stretch.
            let mut heard = self.watch.heard.borrow_mut();
            let innermost = self.outer.innermost.as_ref().map(Arc::as_ptr);
            while heard.len() > self.heard_before
                && heard.last().map(|(_, link)| Arc::as_ptr(link)) != innermost
            {
                heard.pop();
            }
            // An OS thread's context is never dropped.
            if heard.is_empty() {
                heard.shrink_to_fit();
            }
            self.watch.limits().replace(std::mem::take(&mut self.outer));
        }
    }

    context::with(|context| {
        let watch = &context.watch;
        let _restore = Restore {
            watch,
            outer: watch.limits().borrow().clone(),
            heard_before: watch.heard.borrow().len(),
        };
        change(&mut watch.limits().borrow_mut());
        f()
    })
}

/// Whether the caller may go on waiting.
pub(crate) fn status() -> Result<(), Cancelled> {
    with_limits(|limits| match limits.deadline {
        _ if limits.any_flag(Flag::is_raised) => Err(Cancelled::Requested),
        Some(deadline) if Instant::now() >= deadline => Err(Cancelled::DeadlinePassed),
        _ => Ok(()),
    })
}

pub(crate) fn current_deadline() -> Option<Instant> {
    with_limits(|limits| limits.deadline)
}

/// Makes sure that any cancellation from now on wakes the caller, and gives its
/// deadline. The error is a cancellation that came before.
///
/// A thread's own flag and a shutdown need no listener, since both wake it directly.
pub(crate) fn prepare_to_park() -> Result<Option<Instant>, Cancelled> {
    with_limits(|limits| {
        if limits.innermost.is_some() {
            context::with(|context| listen(limits, &mut context.watch.heard.borrow_mut()));
        }
        match limits.any_flag(Flag::is_raised) {
            true => Err(Cancelled::Requested),
            false => Ok(limits.deadline),
        }
    })
}

fn listen(limits: &Limits, heard: &mut Vec<(Listening, Arc<Link>)>) {
    let known = heard.len();
    let last = heard.last().map(|(_, link)| Arc::as_ptr(link));
    for link in (limits.links()).take_while(|link| Some(Arc::as_ptr(link)) != last) {
        let me = Listener::Parked(thread::current());
        heard.push((Listening::to(link.flag(), me), Arc::clone(link)));
    }
    heard[known..].reverse();
}

pub(super) fn for_each_flag(mut visit: impl FnMut(&Flag)) {
    with_limits(|limits| {
        limits.any_flag(|flag| {
            visit(flag);
            false
        })
    });
}

/// Whether the caller may simply make std's blocking call: it has no carrier to give up, and
/// nothing could cut its wait short.
pub(crate) fn may_simply_block() -> bool {
    // A virtual thread is always within reach. That is asked first, since a canceller may
    // drop its handle at any moment.
    !is_within_reach() && status().is_ok() && current_deadline().is_none()
}

/// Whether any other thread is able to cancel the caller.
pub(super) fn is_within_reach() -> bool {
    thread::is_virtual()
        || thread::current().has_other_handles()
        || with_limits(|limits| limits.innermost.is_some())
}
