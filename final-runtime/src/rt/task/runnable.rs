//! The right to run a thread, and the ways to get it.

use std::mem::ManuallyDrop;
use std::{io, ptr};

use super::state::{Action, Parking};
use super::{Continuation, Core, Hook, Kind, TaskRef, Thread, Wakeup, current, locals, spans};
use crate::rt::continuation::{StackRef, Status};
use crate::rt::tls::{self, Block};
use crate::sys::memory;

/// Everything that a thread with thread-locals of its own runs, but for their destructors.
///
/// # Safety
/// The caller is that thread, and calls this once. The thread is not abandoned.
#[inline(never)]
pub(super) unsafe fn run_body(task: &TaskRef) {
    spans::prepare_thread();
    // SAFETY: this is the job's one run.
    unsafe { task.job().run() };
    locals::destroy_own();
    // std's scope does not wait for destructors, which may need a lock that its owner holds.
    if tls::may_have_destructors() {
        // SAFETY: the closure is gone, its result is the handle's, and thread-locals borrow nothing.
        unsafe { task.job().leave_scope() };
    }
}

/// # Safety
/// As for [`run_body`]. The thread has run nothing yet.
#[inline]
unsafe fn run_on_own_block(task: &TaskRef) {
    #[cfg(intercept)]
    if let Some(start) = (task.metadata.options.as_ref()).and_then(|it| it.std_start.get()) {
        // SAFETY: the caller's promise is the callee's requirement.
        return unsafe { start.run() };
    }
    #[cfg(not(intercept))]
    task.bind_own_handle();
    // SAFETY: as above.
    unsafe { run_body(task) }
}

impl TaskRef {
    /// Ends the thread's park, or makes its next one return at once.
    #[inline]
    pub(crate) fn wake(&self) {
        self.begin_wake().wake();
    }

    #[inline]
    pub(super) fn begin_wake(&self) -> Wakeup {
        match self.state.unpark() {
            Action::Nothing => Wakeup::Done,
            // SAFETY: this unpark moved it out of `PARKED`.
            Action::Schedule => Wakeup::Schedule(unsafe { Runnable::receive(self) }),
            Action::Unblock => Wakeup::Unblock(Thread::from_task(self.clone())),
        }
    }

    #[inline]
    pub(crate) fn is_claimed(&self) -> bool {
        self.state.is_claimed()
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
    pub(crate) fn task(&self) -> &TaskRef {
        self.0.as_ref().expect("only `drop` takes it").task()
    }

    pub(crate) fn continuation(&mut self) -> &mut Continuation {
        let thread = self.0.as_mut().expect("only `drop` takes it");
        thread.core().continuation.as_mut().expect("it has run")
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(woken) = self.0.take().and_then(Runnable::park) {
            woken.schedule();
        }
    }
}

/// The right to run a thread. At most one exists for each; see [`super::state`].
///
/// From its claim to its end, a thread holds one reference to its own task. This is that
/// reference, so passing it around, or parking and waking, counts nothing.
pub(crate) struct Runnable(ManuallyDrop<TaskRef>);

impl Runnable {
    /// The right to start the thread, unless somebody else has taken it.
    #[inline]
    pub(crate) fn claim(task: TaskRef) -> Option<Self> {
        task.state.claim().then(|| Self(ManuallyDrop::new(task)))
    }

    /// # Safety
    /// The caller has just moved the thread out of `PARKED`.
    #[inline]
    unsafe fn receive(task: &TaskRef) -> Self {
        // SAFETY: the copy stands for the reference that `park` left uncounted.
        Self(ManuallyDrop::new(unsafe { ptr::read(task) }))
    }

    #[inline]
    pub(crate) fn into_raw(self) -> *mut () {
        self.0.as_raw()
    }

    /// # Safety
    /// `raw` is from [`into_raw`](Self::into_raw), and is turned back only once.
    #[inline]
    pub(crate) unsafe fn from_raw(raw: *mut ()) -> Self {
        // SAFETY: the pointer stands for the reference that the `Runnable` held.
        Self(ManuallyDrop::new(unsafe { TaskRef::from_raw(raw) }))
    }

    #[inline]
    pub(crate) fn task(&self) -> &TaskRef {
        &self.0
    }

    #[inline]
    pub(crate) fn hook(&self) -> &Hook {
        // SAFETY: a thread has not ended while it has a `Runnable`.
        unsafe { self.0.hook.as_ref() }
    }

    #[inline]
    pub(crate) fn core(&mut self) -> &mut Core {
        // SAFETY: this is the thread's only `Runnable`, and it is borrowed mutably.
        unsafe { &mut *self.0.core.get() }
    }

    /// Starts to fetch what [`prefetch_frames`](Self::prefetch_frames) reads.
    #[inline]
    pub(crate) fn prefetch_header(&self) {
        let core = self.0.core.get().addr();
        [core, core + size_of::<Core>() - 1]
            .into_iter()
            .for_each(memory::prefetch);
    }

    /// Starts to fetch what its next mount touches first.
    #[inline]
    pub(crate) fn prefetch_frames(&self) {
        // SAFETY: this is the thread's only `Runnable`, and it is borrowed.
        let core = unsafe { &*self.0.core.get() };
        core.continuation.iter().for_each(Continuation::prefetch);
    }

    /// Hands it to its scheduler.
    #[inline]
    pub(crate) fn schedule(self) {
        (self.hook().schedule)(self);
    }

    /// A reference for the thread's own frames. The `Runnable` outlives those, so it counts nothing.
    #[inline]
    fn uncounted(&self) -> ManuallyDrop<TaskRef> {
        // SAFETY: the copy is never dropped, and its users are gone before `finish`.
        ManuallyDrop::new(unsafe { ptr::read(self.task()) })
    }

    /// Gives a new thread its continuation.
    ///
    /// # Safety
    /// The thread has not started. If `stack` is a run stack, the caller has it locked, and the
    /// thread is compact.
    #[inline]
    pub(crate) unsafe fn start(&mut self, stack: StackRef<Self>) {
        let task = self.uncounted();
        // SAFETY: the thread has not started, and `finish` waits for its continuation to end. A
        // compact thread's spawner has promised to keep the rules.
        let continuation = unsafe {
            match task.kind {
                Kind::Ordinary => Continuation::new(stack, move || {
                    run_on_own_block(&task);
                    tls::run_destructors();
                }),
                // This frame is part of every frozen thread, so it does as little as it can.
                Kind::Compact => Continuation::new(stack, move || {
                    task.job().run();
                    locals::destroy_own();
                }),
            }
        };
        self.core().continuation = Some(continuation);
    }

    /// As [`start`](Self::start), with an OS thread for the continuation. That calls `prologue` first.
    ///
    /// # Safety
    /// The thread has not started.
    pub(crate) unsafe fn start_on_os_thread(
        &mut self,
        stack_size: usize,
        prologue: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let task = self.uncounted();
        let continuation =
            Continuation::on_os_thread(self.0.metadata.name(), stack_size, move || {
                // SAFETY: this OS thread is the thread, which has not started. It ends only after
                // the epilogue. If the OS refuses the thread, this is never called.
                unsafe {
                    current::set(&task);
                    prologue();
                    run_body(&task);
                }
                Box::new(current::clear)
            })?;
        self.core().continuation = Some(continuation);
        Ok(())
    }

    /// Runs a bound thread's closure on the calling OS thread. The thread stays current, for the
    /// destructors of its thread-locals, until the result is called.
    ///
    /// # Safety
    /// The thread has not started. The OS thread runs nothing else until the result is called.
    pub(crate) unsafe fn run_bound(self) -> impl FnOnce() -> Self {
        // SAFETY: only the result leads to `finish`.
        unsafe {
            current::set(self.task());
            run_body(self.task());
        }
        move || {
            current::clear();
            self
        }
    }

    /// Mounts the thread until it suspends or ends.
    ///
    /// # Safety
    /// As for [`Continuation::resume`](crate::rt::continuation::Continuation::resume).
    #[inline(always)]
    pub(crate) unsafe fn run(&mut self) -> Status {
        // SAFETY: as in `core`. The thread itself never touches this part.
        let core = unsafe { &mut *self.0.core.get() };
        if std::mem::take(&mut core.is_parking) {
            self.0.state.resume();
        }
        let continuation = core.continuation.as_mut().expect("it has started");
        // SAFETY: the caller's promise covers the run stack and the continuation. `self` is
        // borrowed for as long as the thread is current.
        unsafe {
            if let Some(run_stack) = continuation.run_stack() {
                core.spans.enter_all(run_stack);
            }
            current::set(&self.0);
            let status = continuation.resume();
            current::clear();
            if let Some(run_stack) = continuation.run_stack() {
                core.spans.exit_all(run_stack, status == Status::Finished);
            }
            status
        }
    }

    /// Parks a suspended thread. It comes back if it was unparked meanwhile.
    #[inline]
    #[must_use]
    pub(crate) fn park(mut self) -> Option<Self> {
        self.core().is_parking = true;
        (self.0.state.after_suspend() == Parking::Permitted).then_some(self)
    }

    /// Drops the closure of a thread that could not be started. `reason` is its result.
    ///
    /// # Safety
    /// The thread has not started, and this is called once.
    pub(crate) unsafe fn abandon(&mut self, reason: String) {
        // SAFETY: the job has not run.
        unsafe { self.0.job().abandon(reason) };
    }

    /// Ends the thread. `release` gets its block, if it had one, and runs before any joiner does.
    ///
    /// # Safety
    /// The thread has run to its end, or has been abandoned.
    #[inline]
    pub(crate) unsafe fn finish(mut self, release: impl FnOnce(&TaskRef, Option<Block>)) {
        let block = self
            .core()
            .continuation
            .take()
            .and_then(Continuation::into_block);
        // SAFETY: the thread has ended, its result is stored, and this consumes its `Runnable`.
        unsafe {
            drop(self.0.take_spare());
            self.0.context.clear();
            release(&self.0, block);
            self.0.job().finish();
        }
        drop(ManuallyDrop::into_inner(self.0));
    }
}
