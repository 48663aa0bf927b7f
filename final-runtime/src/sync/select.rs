//! [`select!`](crate::select). It expands to calls of [`select_cases`](super::select_cases).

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
        $crate::sync::__select_support::run(
            [$($crate::sync::__select_support::IntoCase::case(
                &mut $crate::sync::__select_support::$op(&$on, $($message,)? &mut $outcome),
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
