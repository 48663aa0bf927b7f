//! [`select!`](crate::select), and the functions that it expands to. They are public
//! only for the macro's sake.

use std::cell::Cell;
use std::io;
use std::sync::mpsc::{RecvError, SendError};
use std::time::Duration;

use super::raw_select::{self, Arm, Choice, Receiving, Sending};
use super::{channel, mpsc};
use crate::cancel::{self, Cancelled};
use crate::poller::{Ready, Watch};
use crate::scheduler;
use crate::sys::fd::Direction;
use crate::thread::{BlockerKind, GaveUp, Wait};

/// Waits for the first of several operations, and runs its arm.
///
/// | arm | happens when | binds |
/// |---|---|---|
/// | `recv(receiver) -> result` | a message is taken, or the senders are gone | `Result<T, RecvError>` |
/// | `send(sender, &mut option) -> result` | the option's message is sent, or the receivers are gone | `Result<(), SendError<T>>` |
/// | `readable(socket) -> result` | a read or an accept would not wait | `io::Result<()>` |
/// | `writable(socket) -> result` | there is room to write | `io::Result<()>` |
/// | `cancelled -> cause` | the thread is cancelled, or its deadline passes | [`Cancelled`](crate::Cancelled) |
/// | `timeout(duration)` | nothing else has by then; `None` is never | |
/// | `default` | nothing else can at once | |
///
/// Exactly one operation happens. If several can, the choice is random, so none is
/// starved. A `send` arm takes its message out of the option only if it happens, and
/// never happens while the option is empty.
///
/// The channels are those of [`sync::channel`](crate::sync::channel) and
/// [`sync::mpsc`](crate::sync::mpsc), and a socket is anything that is
/// [`Ready`](crate::io::Ready). Each operand is evaluated once, before the wait, and is no
/// longer borrowed when the arm runs. An arm may `break`, `continue`, `return` or use `?`.
///
/// ```
/// use final_runtime as vt;
/// use std::time::Duration;
/// use vt::sync::channel;
///
/// let (jobs, queue) = channel::bounded(0);
/// let (_stop, stopped) = channel::bounded::<()>(0);
/// let worker = vt::spawn(move || queue.recv());
///
/// let mut job = Some("resize");
/// vt::select! {
///     send(jobs, &mut job) -> sent => sent.unwrap(),
///     recv(stopped) -> _ => println!("{job:?} was not started"),
///     timeout(Duration::from_secs(600)) => println!("{job:?} found no worker"),
/// }
/// assert_eq!(worker.join().unwrap(), Ok("resize"));
/// ```
///
/// There is one `timeout` or `default` at most:
///
/// ```compile_fail
/// final_runtime::select! {
///     timeout(std::time::Duration::ZERO) => (),
///     default => (),
/// }
/// ```
#[macro_export]
macro_rules! select {
    ($($arms:tt)+) => { $crate::__select!(@next [] [] $($arms)+) };
}

/// Reads one arm at a time into two lists: the operations, and the time limit.
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    (@next $ops:tt $limit:tt , $($rest:tt)*) => {
        $crate::__select!(@next $ops $limit $($rest)*)
    };
    (@next $ops:tt [] default => $($rest:tt)+) => {
        $crate::__select!(@body $ops [] (limit ::core::time::Duration::ZERO) $($rest)+)
    };
    (@next $ops:tt [] timeout($time:expr) => $($rest:tt)+) => {
        $crate::__select!(@body $ops [] (limit $time) $($rest)+)
    };
    (@next $ops:tt $limit:tt cancelled -> $bind:pat => $($rest:tt)+) => {
        $crate::__select!(@body $ops $limit (outcome cancelled [()] $bind) $($rest)+)
    };
    (@next $ops:tt $limit:tt $op:ident($on:expr $(, $message:expr)?) -> $bind:pat => $($rest:tt)+) => {
        $crate::__select!(@body $ops $limit (outcome $op [$on $(, $message)?] $bind) $($rest)+)
    };
    (@next [$(($outcome:ident $op:ident [$on:expr $(, $message:expr)?] $bind:pat, $body:expr))*]
           [$($time:expr, $otherwise:expr)?]) => {{
        $(let mut $outcome = ::core::option::Option::None;)*
        $crate::__select_support::run(
            [$($crate::__select_support::IntoCase::case(
                &mut $crate::__select_support::$op(&$on, $($message,)? &mut $outcome),
            )),*],
            $crate::__select!(@or [$(::core::convert::Into::into($time))?] ::core::option::Option::None),
        );
        $(if let ::core::option::Option::Some(outcome) = $outcome {
            let $bind = outcome;
            $body
        } else)* {
            $crate::__select!(@or [$($otherwise)?] ::core::unreachable!("an arm has happened"))
        }
    }};
    (@next $($unknown:tt)*) => {
        ::core::compile_error!(
            "expected `recv(r) -> x =>`, `send(s, &mut option) -> x =>`, `readable(s) -> x =>`, \
             `writable(s) -> x =>`, `cancelled -> x =>`, \
             or just one of `timeout(d) =>` and `default =>`"
        )
    };

    // As in a `match`, a block needs no comma.
    (@body $ops:tt $limit:tt $head:tt { $($body:tt)* } $($rest:tt)*) => {
        $crate::__select!(@add $ops $limit $head ({ $($body)* }) $($rest)*)
    };
    (@body $ops:tt $limit:tt $head:tt $body:expr $(, $($rest:tt)*)?) => {
        $crate::__select!(@add $ops $limit $head ($body) $($($rest)*)?)
    };

    (@add $ops:tt [] (limit $time:expr) ($body:expr) $($rest:tt)*) => {
        $crate::__select!(@next $ops [$time, $body] $($rest)*)
    };
    (@add [$($ops:tt)*] $limit:tt ($($head:tt)*) ($body:expr) $($rest:tt)*) => {
        $crate::__select!(@next [$($ops)* ($($head)*, $body)] $limit $($rest)*)
    };

    (@or [] $fallback:expr) => { $fallback };
    (@or [$given:expr] $fallback:expr) => { $given };
}

/// An arm, and where its outcome goes.
struct Operation<'a, A, R> {
    arm: A,
    outcome: &'a mut Option<R>,
    finish: fn(&mut A) -> Option<R>,
}

/// An operation with its types erased.
pub struct Case<'a>(&'a mut dyn Arm);

/// Erases an operation's types.
pub trait IntoCase {
    /// The outcome is stored when `self` is dropped.
    fn case(&mut self) -> Case<'_>;
}

impl<A: Arm, R> IntoCase for Operation<'_, A, R> {
    fn case(&mut self) -> Case<'_> {
        Case(&mut self.arm)
    }
}

impl<A, R> Drop for Operation<'_, A, R> {
    fn drop(&mut self) {
        *self.outcome = (self.finish)(&mut self.arm);
    }
}

/// Makes one of `cases` happen, unless `timeout` passes first.
#[inline]
pub fn run<const N: usize>(cases: [Case<'_>; N], timeout: Option<Duration>) {
    scheduler::spend_budget();
    let mut wait = Wait::on(BlockerKind::Select).at_most(timeout);
    let mut arms = cases.map(|case| case.0);
    if arms.iter().any(|arm| arm.is_cancellation()) {
        wait = wait.cancellable();
    }
    // After a cancellation its arm is ready. After a timeout no arm has an outcome, which
    // is how the macro knows.
    while let Err(GaveUp::Cancelled(_)) = raw_select::select(&mut arms, random_below(N), &wait) {}
}

thread_local!(static STATE: Cell<u64> = const { Cell::new(0) });

/// Settles which of several ready arms the selects on this OS thread will take.
pub(crate) fn seed_choices(seed: u64) {
    STATE.set(fastrand::Rng::with_seed(seed).u64(..));
}

/// Taking turns would not do: two selects in one loop could each always start at the
/// same arm. Not inlined, so that no caller keeps the thread-local's address.
#[inline(never)]
fn random_below(bound: usize) -> usize {
    let mut random = fastrand::Rng::with_seed(STATE.get());
    let choice = random.usize(..bound.max(1));
    STATE.set(random.get_seed());
    choice
}

/// A `recv` arm.
pub fn recv<'a, T: 'a>(
    receiver: &'a impl ReceivingEnd<T>,
    outcome: &'a mut Option<Result<T, RecvError>>,
) -> impl IntoCase {
    Operation {
        arm: Receiving::new(&receiver.end().0),
        outcome,
        finish: |arm| Some(arm.outcome.take()?.map_err(|_| RecvError)),
    }
}

/// A `send` arm.
pub fn send<'a, T>(
    sender: &'a impl SendingEnd<T>,
    message: &'a mut Option<T>,
    outcome: &'a mut Option<Result<(), SendError<T>>>,
) -> impl IntoCase {
    Operation {
        arm: Sending::new(&sender.end().0, message),
        outcome,
        finish: |arm| Some(arm.outcome.take()?.map_err(|refused| SendError(refused.1))),
    }
}

/// A `cancelled` arm. The macro gives every arm an operand.
pub fn cancelled((): &(), outcome: &mut Option<Cancelled>) -> impl IntoCase {
    Operation {
        arm: Cancellation(None),
        outcome,
        finish: |arm| arm.0,
    }
}

/// It joins no line, since a cancellable wait is woken anyway.
struct Cancellation(Option<Cancelled>);

impl Arm for Cancellation {
    fn attempt(&mut self) -> bool {
        self.0 = cancel::status().err();
        self.0.is_some()
    }

    fn enrol(&mut self, _: &Choice) -> bool {
        true
    }

    fn withdraw(&mut self) -> bool {
        false
    }

    fn is_cancellation(&self) -> bool {
        true
    }
}

/// A `readable` arm.
pub fn readable<'a>(io: &'a impl Ready, outcome: &'a mut Option<io::Result<()>>) -> impl IntoCase {
    ready(Watch::new(io, Direction::Read), outcome)
}

/// A `writable` arm.
pub fn writable<'a>(io: &'a impl Ready, outcome: &'a mut Option<io::Result<()>>) -> impl IntoCase {
    ready(Watch::new(io, Direction::Write), outcome)
}

fn ready<'a>(watch: Watch<'a>, outcome: &'a mut Option<io::Result<()>>) -> impl IntoCase {
    Operation {
        arm: Watching {
            watch,
            failure: None,
            outcome: None,
        },
        outcome,
        finish: |arm| arm.outcome.take(),
    }
}

struct Watching<'a> {
    watch: Watch<'a>,
    /// A failure to enrol waits for the next attempt, since a partner may be completing
    /// another arm.
    failure: Option<io::Error>,
    outcome: Option<io::Result<()>>,
}

impl Arm for Watching<'_> {
    fn attempt(&mut self) -> bool {
        self.outcome = self.failure.take().map(Err).or_else(|| self.watch.look());
        self.outcome.is_some()
    }

    fn enrol(&mut self, _: &Choice) -> bool {
        self.watch.enrol().unwrap_or_else(|error| {
            self.failure = Some(error);
            false
        })
    }

    fn withdraw(&mut self) -> bool {
        self.watch.withdraw();
        false
    }
}

/// Declares a trait for one end of either kind of channel, and for pointers to it.
macro_rules! end {
    ($(#[$doc:meta])* $name:ident: $end:ident, $($wrapper:ident),*) => {
        $(#[$doc])*
        pub trait $name<T> {
            /// The end itself.
            fn end(&self) -> &channel::$end<T>;
        }

        impl<T> $name<T> for channel::$end<T> {
            fn end(&self) -> &Self {
                self
            }
        }

        $(impl<T> $name<T> for mpsc::$wrapper<T> {
            fn end(&self) -> &channel::$end<T> {
                &self.0
            }
        })*

        end!(@through $name: $end, &E, &mut E, std::sync::Arc<E>);
    };
    (@through $name:ident: $end:ident, $($pointer:ty),*) => {
        $(impl<T, E: $name<T>> $name<T> for $pointer {
            fn end(&self) -> &channel::$end<T> {
                E::end(self)
            }
        })*
    };
}

end! {
    /// What a `recv` arm takes.
    ReceivingEnd: Receiver, Receiver
}
end! {
    /// What a `send` arm takes.
    SendingEnd: Sender, Sender, SyncSender
}
