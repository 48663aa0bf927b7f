//! The right to run a thread, and the ways to get it.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::record::Carried;
use super::state::{AfterUnpark, Parking};
use super::{RecordRef, Thread, Wakeup, current};
use crate::continuation::{Continuation, Footing, Progress};
use crate::scheduler::{self, Carrier};

impl RecordRef {
    /// Ends the thread's park, or makes its next one return at once.
    #[inline]
    pub(crate) fn wake(&self) {
        self.begin_wake().wake();
    }

    #[inline(always)]
    pub(super) fn begin_wake(&self) -> Wakeup {
        match self.state.unpark() {
            AfterUnpark::Nothing => Wakeup::Done,
            // SAFETY: this unpark moved it out of `PARKED`.
            AfterUnpark::Schedule => Wakeup::Schedule(unsafe { Runnable::receive(self) }),
            AfterUnpark::WakeCarrier => Wakeup::Unblock(Thread::from_record(self.clone())),
        }
    }

    /// The right to start the thread, if nobody has taken it.
    #[inline]
    pub(crate) fn claim(&self) -> Option<Runnable> {
        self.state
            .claim()
            .then(|| Runnable(ManuallyDrop::new(self.clone())))
    }

    /// If the thread is parked, keeps it so while the result lives.
    pub(crate) fn hold(&self) -> Option<Held> {
        // SAFETY: `borrow` moved it out of `PARKED`.
        let receive = || Held(Some(unsafe { Runnable::receive(self) }));
        self.state.borrow().then(receive)
    }
}

/// A parked thread that cannot run until this is dropped. A wake-up takes effect then.
pub(crate) struct Held(Option<Runnable>);

impl Held {
    pub(crate) fn record(&self) -> &RecordRef {
        self.0.as_ref().expect("only `drop` takes it").record()
    }

    pub(crate) fn continuation(&mut self) -> &mut Continuation {
        let thread = self.0.as_mut().expect("only `drop` takes it");
        thread.carried().continuation.as_mut().expect("it has run")
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(woken) = self.0.take().and_then(Runnable::park) {
            scheduler::schedule(woken);
        }
    }
}

/// The right to run a thread. At most one exists for each; see [`super::state`].
///
/// From its claim to its end a thread holds one reference to its own record. This is that
/// reference, so passing it around, or parking and waking, counts nothing.
pub(crate) struct Runnable(ManuallyDrop<RecordRef>);

impl Runnable {
    /// # Safety
    /// The caller has just moved the thread out of `PARKED`.
    #[inline]
    unsafe fn receive(record: &RecordRef) -> Self {
        // SAFETY: the copy stands for the reference that `park` left uncounted.
        Self(ManuallyDrop::new(unsafe { std::ptr::read(record) }))
    }

    /// As [`RecordRef::claim`], for a caller that has no more use for its reference.
    #[inline]
    pub(crate) fn claim(record: RecordRef) -> Option<Self> {
        record
            .state
            .claim()
            .then(|| Self(ManuallyDrop::new(record)))
    }

    #[inline]
    pub(crate) fn record(&self) -> &RecordRef {
        &self.0
    }

    #[inline]
    pub(crate) fn carried(&mut self) -> &mut Carried {
        // SAFETY: this is the thread's only `Runnable`, and it is borrowed mutably.
        unsafe { &mut *self.0.carried.get() }
    }

    /// Gives a new thread its stack and its home.
    ///
    /// # Safety
    /// A shared stack is vacant.
    #[inline(always)]
    pub(crate) unsafe fn bind(&mut self, footing: Footing, home: Arc<Carrier>) {
        assert!(self.0.home().is_none(), "a thread starts once");
        self.0.home.set(home);
        // SAFETY: the thread's own reference outlives its body, so this need not count.
        let record = ManuallyDrop::new(unsafe { std::ptr::read(self.record()) });
        // SAFETY: the assertion lets only one continuation be made, `abandon`
        // refuses a thread that has one, and `finish` waits for its end. The body
        // is the thread itself, and its outermost call.
        let body = move || unsafe {
            record.task().run();
            record.context.end();
        };
        // SAFETY: the caller promises that a shared stack is vacant, and the caller of `run`
        // that the frames are back on it.
        self.carried().continuation = Some(unsafe { Continuation::new(footing, body) });
    }

    /// Mounts the thread until it suspends or ends.
    ///
    /// # Safety
    /// Unless the thread is migrating, the caller is its home carrier. If it is compact,
    /// its frames are on its stack.
    #[inline(always)]
    pub(crate) unsafe fn run(&mut self) -> Progress {
        // SAFETY: as in `carried`; the thread itself never touches this part.
        let carried = unsafe { &mut *self.0.carried.get() };
        if std::mem::take(&mut carried.parking) {
            self.0.state.resume();
        }
        let continuation = carried.continuation.as_mut().expect("a bound thread");
        current::mount(&self.0, continuation)
    }

    /// Parks a suspended thread. It comes back if it was unparked meanwhile.
    #[inline]
    #[must_use]
    pub(crate) fn park(mut self) -> Option<Self> {
        self.carried().parking = true;
        (self.0.state.finish_parking() == Parking::Permitted).then_some(self)
    }

    /// Ends a thread whose continuation has ended. `retire` gets the stack, and
    /// runs before any joiner does.
    #[inline(always)]
    pub(crate) fn finish(mut self, retire: impl FnOnce(Footing)) {
        // SAFETY: this is its `Runnable`.
        drop(unsafe { self.0.take_spare() });
        let continuation = self.carried().continuation.take();
        retire(continuation.expect("a bound thread").into_footing());
        // SAFETY: `into_footing` has checked that `run` returned, and this consumes
        // the last `Runnable`.
        unsafe { self.0.task().finish() };
        drop(ManuallyDrop::into_inner(self.0));
    }

    /// Ends a thread that could not be started. `retire` runs before any joiner.
    pub(crate) fn abandon(self, reason: String, retire: impl FnOnce()) {
        assert!(self.0.home().is_none(), "the thread has started");
        // SAFETY: a thread without a home has not run, and this consumes its only
        // `Runnable`.
        unsafe { self.0.task().abandon(reason) };
        retire();
        // SAFETY: as above, and `abandon` has returned.
        unsafe { self.0.task().finish() };
        drop(ManuallyDrop::into_inner(self.0));
    }
}
