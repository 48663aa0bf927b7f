//! Keeps a panic in flight from being seen by a suspended thread's neighbours.
//!
//! std counts panics per OS thread: up when one starts, down when it is caught.
//! If a virtual thread parks in a `Drop` while it unwinds, the next thread on
//! that carrier finds `std::thread::panicking()` true, and poisons every mutex
//! that it was holding.
//!
//! std has no call to change the count, but a panic can start on one OS thread
//! and be caught on another, if it travels in a coroutine. So the carrier lowers
//! its count by catching a decoy panic that a helper thread started, and later
//! raises it by starting one for the helper to catch. This leans on how std
//! counts, which the `unwinding` tests hold in every build profile.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;

use corosensei::{Coroutine, Yielder};

use crate::on_first_use::OnFirstUse;
use crate::stack::{GuardKind, Stack, StackPool};

const DECOY_STACK_SIZE: usize = 64 << 10;

/// A coroutine that is suspended between the start of a panic and its catch.
struct Decoy(Coroutine<(), (), (), Stack>);

// SAFETY: its frames hold a reference to its own yielder and the exception, which
// is on the heap. std's panic count is read afresh on each side of the suspension,
// since the two sides are in separate functions that are never inlined.
unsafe impl Send for Decoy {}

impl Decoy {
    /// Raises the calling OS thread's panic count.
    fn start(stack: Stack) -> Self {
        struct SuspendOnDrop<'a>(&'a Yielder<(), ()>);
        impl Drop for SuspendOnDrop<'_> {
            fn drop(&mut self) {
                self.0.suspend(());
            }
        }

        #[inline(never)]
        fn unwind(yielder: &Yielder<(), ()>) {
            let _halfway = SuspendOnDrop(yielder);
            panic::resume_unwind(Box::new(()));
        }

        let mut coroutine = Coroutine::with_stack(stack, |yielder, ()| {
            drop(panic::catch_unwind(AssertUnwindSafe(|| unwind(yielder))));
        });
        coroutine.resume(());
        Self(coroutine)
    }

    /// Lowers the calling OS thread's panic count.
    fn catch(mut self) -> Stack {
        self.0.resume(());
        self.0.into_stack()
    }
}

enum Request {
    Start(mpsc::SyncSender<Decoy>),
    Catch(Decoy),
}

fn helper() -> io::Result<&'static mpsc::Sender<Request>> {
    static HELPER: OnFirstUse<mpsc::Sender<Request>> = OnFirstUse::new();
    HELPER.get_or_start(|| {
        let stacks = StackPool::new(DECOY_STACK_SIZE, GuardKind::best()?);
        let (sender, requests) = mpsc::channel();
        let thread = std::thread::Builder::new().name("vt-unwind".into());
        thread.spawn(move || serve(&requests, &stacks))?;
        Ok(sender)
    })
}

fn serve(requests: &mpsc::Receiver<Request>, stacks: &StackPool) {
    for request in requests {
        match request {
            // With no stack to be had, dropping `reply` tells the caller.
            Request::Start(reply) => {
                if let Ok(stack) = stacks.take(DECOY_STACK_SIZE) {
                    reply.send(Decoy::start(stack)).expect("the caller waits");
                }
            }
            Request::Catch(decoy) => drop(decoy.catch()),
        }
    }
}

/// Panics taken off an OS thread's count. Dropping this adds them to the count of
/// the OS thread that drops it.
pub(super) struct HiddenPanics {
    helper: &'static mpsc::Sender<Request>,
    /// One for each panic, kept so that restoring the count cannot fail.
    stacks: Vec<Stack>,
}

/// Lowers the caller's panic count to zero. Gives `None`, with the count
/// unchanged, if that is impossible; the caller must then stay on its carrier.
#[inline(never)]
pub(super) fn hide_panics() -> Option<HiddenPanics> {
    // Without unwinding, this is a panic hook, and a decoy would abort.
    if !cfg!(panic = "unwind") {
        return None;
    }
    let mut hidden = HiddenPanics {
        helper: helper().ok()?,
        stacks: Vec::new(),
    };
    while std::thread::panicking() {
        let (reply, decoy) = mpsc::sync_channel(1);
        hidden.helper.send(Request::Start(reply)).ok()?;
        hidden.stacks.push(decoy.recv().ok()?.catch());
    }
    Some(hidden)
}

impl Drop for HiddenPanics {
    // It may run on another carrier than `hide_panics` did, and both use thread-locals.
    #[inline(never)]
    fn drop(&mut self) {
        for stack in self.stacks.drain(..) {
            let request = Request::Catch(Decoy::start(stack));
            self.helper.send(request).expect("the helper never exits");
        }
    }
}
