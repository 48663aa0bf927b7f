//! A continuation that is an OS thread.
//!
//! [`test::run`](crate::test::run) decides which thread runs next, so it needs continuations
//! even where threads are bound. The resumer and the OS thread take turns: each wakes the other
//! and then waits, so only one of them runs at a time.

use std::io;
use std::ptr::NonNull;
use std::sync::Arc;

use super::{EXIT, Exit, Status};
use crate::sys::{Epilogue, spawn_with_epilogue};
use crate::util::shim::{Lock, Parker};

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Suspended,
    Running,
    Ended,
}

#[derive(Default)]
pub(super) struct Turns {
    state: Lock<State>,
    resumer: Parker,
    thread: Parker,
}

impl Turns {
    /// The OS thread waits for the first `resume`.
    pub(super) fn start(
        name: Option<&str>,
        stack_size: usize,
        body: impl FnOnce() -> Epilogue + Send + 'static,
    ) -> io::Result<Arc<Self>> {
        let turns = Arc::new(Self::default());
        let own = Arc::clone(&turns);
        spawn_with_epilogue(name, stack_size, move || {
            own.wait_until_resumed();
            EXIT.set(Exit::OsThread(NonNull::from(&*own)));
            let epilogue = body();
            Box::new(move || {
                epilogue();
                EXIT.set(Exit::None);
                own.hand_back(State::Ended);
            })
        })?;
        Ok(turns)
    }

    pub(super) fn resume(&self) -> Status {
        *self.state.lock() = State::Running;
        self.thread.unpark();
        loop {
            self.resumer.park(None);
            match *self.state.lock() {
                State::Running => {}
                State::Suspended => return Status::Suspended,
                State::Ended => return Status::Finished,
            }
        }
    }

    #[cold]
    pub(super) fn suspend(&self) {
        self.hand_back(State::Suspended);
        self.wait_until_resumed();
    }

    fn hand_back(&self, state: State) {
        *self.state.lock() = state;
        self.resumer.unpark();
    }

    fn wait_until_resumed(&self) {
        while *self.state.lock() != State::Running {
            self.thread.park(None);
        }
    }
}
