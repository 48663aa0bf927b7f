//! An actor's thread, as the one who started it sees it.

use std::io;

use final_runtime as vt;
use vt::sync::channel;

use crate::actor::Actor;
use crate::ledger::Token;
use crate::panics::{as_error, catching};

pub(crate) type Ending<T> = (io::Result<T>, Token);

/// Dropping it detaches the thread.
pub(crate) enum Playing<T> {
    Virtual(vt::JoinHandle<Ending<T>>),
    /// std's `join` would hold the carrier.
    Os(channel::Receiver<vt::Result<Ending<T>>>),
}

pub(crate) fn spawn_os_thread<T: Send + 'static>(
    body: impl FnOnce() -> Ending<T> + Send + 'static,
) -> io::Result<Playing<T>> {
    let (sender, receiver) = channel::bounded(1);
    match std::thread::Builder::new().spawn(move || drop(sender.send(catching(body)))) {
        Ok(_) => Ok(Playing::Os(receiver)),
        Err(error) => Err(io::Error::other(format!(
            "the OS refused a thread for an actor: {error}"
        ))),
    }
}

impl<T> Playing<T> {
    /// Waits for the thread in one of the many ways, and gives its result or its panic.
    pub(crate) fn join(self, joiner: &mut Actor) -> vt::Result<io::Result<T>> {
        // How often it asks again depends on timing, which must not change later choices.
        let joiner = &mut joiner.understudy(joiner.kind);
        let ending = match self {
            Self::Os(ending) => ending.recv().unwrap(),
            Self::Virtual(mut thread) => loop {
                let attempt = match joiner.random.u8(..6) {
                    0 => thread.join_timeout(joiner.moment()),
                    1 => (joiner.briefly(|| thread.join_cancellable())).map_err(|it| it.value),
                    2 => Ok(vt::block_on(thread)),
                    _ => Ok(thread.join()),
                };
                match attempt {
                    Ok(ending) => break ending,
                    Err(unfinished) => thread = unfinished,
                }
            },
        };
        ending.map(|(result, token)| (token.id(), result).1)
    }

    pub(crate) fn finish(self, joiner: &mut Actor) -> io::Result<T> {
        self.join(joiner).map_err(as_error)?
    }
}
