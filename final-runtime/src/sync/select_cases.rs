//! The functions that [`select!`](crate::select) expands to. They are public only for the
//! macro's sake.

use std::io;
use std::sync::mpsc::{RecvError, SendError};
use std::time::Duration;

use super::raw_select::{self, Arm, Choice, Receiving, Sending};
use super::{channel, mpsc};
use crate::rt::io::{Ready, Watch};
use crate::rt::park::{Wait, WaitError};
use crate::rt::scheduler;
use crate::rt::task::{self, BlockerKind, Cancelled};
use crate::sys::fd::Direction;
use crate::time::virtual_clock;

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
    while let Err(WaitError::Cancelled(_)) = raw_select::select(&mut arms, random_below(N), &wait) {
    }
}

/// The choice is random. With a shared counter, each of two selects in one loop could always start
/// at the same arm.
fn random_below(bound: usize) -> usize {
    let bound = bound.max(1);
    virtual_clock::random_below(bound).unwrap_or_else(|| fastrand::usize(..bound))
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

/// It joins no wait queue, since a cancellable wait is woken anyway.
struct Cancellation(Option<Cancelled>);

impl Arm for Cancellation {
    fn attempt(&mut self) -> bool {
        self.0 = task::cancel_status().err();
        self.0.is_some()
    }

    fn add_waiter(&mut self, _: &Choice) -> bool {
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
    /// If `add_waiter` fails, the next attempt reports the error. It cannot be reported at once,
    /// because a partner may be completing another arm.
    failure: Option<io::Error>,
    outcome: Option<io::Result<()>>,
}

impl Arm for Watching<'_> {
    fn attempt(&mut self) -> bool {
        self.outcome = self.failure.take().map(Err).or_else(|| self.watch.look());
        self.outcome.is_some()
    }

    fn add_waiter(&mut self, _: &Choice) -> bool {
        self.watch.add_waiter().unwrap_or_else(|error| {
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
