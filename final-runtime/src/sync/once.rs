//! [`Once`].

use super::raw_once::{Phase, RawOnce};
use crate::rt::park::{self, Wait};
use crate::rt::task::{Blocker, BlockerKind, Cancelled};
use crate::util::macros::opaque_debug;

const POISONED: &str = "Once instance has previously been poisoned";

/// Runs one initialisation, like [`std::sync::Once`]. The closure may park, and the
/// threads that wait for it park too.
///
/// ```
/// use final_runtime as vt;
///
/// static START: vt::sync::Once = vt::sync::Once::new();
///
/// START.call_once(|| vt::sleep(std::time::Duration::from_millis(1)));
/// START.call_once(|| unreachable!());
/// ```
pub struct Once(RawOnce);

impl Once {
    /// One that has not run.
    #[must_use]
    #[expect(clippy::new_without_default, reason = "std's has no `Default`")]
    pub const fn new() -> Self {
        Self(RawOnce::new())
    }

    /// Runs `f` if no closure has run, and returns once one has. Calling it again from
    /// inside `f` never returns.
    ///
    /// # Panics
    /// With `f`'s panic, which poisons it, and if it is poisoned already.
    #[inline]
    #[track_caller]
    pub fn call_once<F: FnOnce()>(&self, f: F) {
        if !self.is_completed() {
            self.run(false, |_| f());
        }
    }

    /// Like [`call_once`](Self::call_once), but runs `f` even if an earlier closure
    /// panicked. If `f` returns, the poison is gone.
    #[inline]
    pub fn call_once_force<F: FnOnce(&OnceState)>(&self, f: F) {
        if !self.is_completed() {
            self.run(true, f);
        }
    }

    #[cold]
    #[track_caller]
    fn run(&self, force: bool, f: impl FnOnce(&OnceState)) {
        struct End<'a>(&'a RawOnce, Phase);
        impl Drop for End<'_> {
            fn drop(&mut self) {
                self.0.end(self.1);
            }
        }

        let found = self.0.begin(force, &self.limits());
        let poisoned = match found.expect("there is no deadline") {
            Phase::Complete => return,
            found => found == Phase::Poisoned,
        };
        assert!(force || !poisoned, "{POISONED}");
        let mut end = End(&self.0, Phase::Poisoned);
        f(&OnceState { poisoned });
        end.1 = Phase::Complete;
    }

    /// Whether a closure has run to its end.
    #[inline]
    pub fn is_completed(&self) -> bool {
        self.0.is_complete()
    }

    /// Waits until a closure has run to its end.
    ///
    /// # Panics
    /// If it is poisoned, or becomes so.
    #[track_caller]
    pub fn wait(&self) {
        assert!(self.completes(false), "{POISONED}");
    }

    /// Like [`wait`](Self::wait), but goes on waiting while it is poisoned.
    pub fn wait_force(&self) {
        self.completes(true);
    }

    /// [`wait_force`](Self::wait_force), as a cancellation point.
    ///
    /// # Errors
    /// If the caller is cancelled, or its deadline passes.
    pub fn wait_cancellable(&self) -> Result<(), Cancelled> {
        if !self.is_completed() {
            park::cancellable_variant(self.limits().blocker, |wait| self.0.wait(true, wait))?;
        }
        Ok(())
    }

    fn completes(&self, force: bool) -> bool {
        self.is_completed() || self.0.wait(force, &self.limits()) == Ok(Phase::Complete)
    }

    fn limits(&self) -> Wait {
        Wait::on(Blocker::at(BlockerKind::Once, self))
    }
}

opaque_debug!(Once);

/// What [`Once::call_once_force`] tells its closure, like [`std::sync::OnceState`].
///
/// ```
/// let once = final_runtime::sync::Once::new();
/// std::panic::catch_unwind(|| once.call_once(|| panic!())).unwrap_err();
/// once.call_once_force(|state| assert!(state.is_poisoned()));
/// ```
#[derive(Debug)]
pub struct OnceState {
    poisoned: bool,
}

impl OnceState {
    /// Whether an earlier closure panicked.
    pub fn is_poisoned(&self) -> bool {
        self.poisoned
    }
}
