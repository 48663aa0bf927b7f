//! How a thread comes into a scheduler, and how it leaves.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use super::local::with_local;
use super::queue::Entry;
use super::registry::RegistryKey;
use super::{BlockingCall, Scheduler};
use crate::rt::task::{self, Runnable, TaskRef};
use crate::rt::tls::Support;
use crate::sys::{print_error, spawn_with_epilogue};
use crate::util::critical::Critical;
use crate::util::shim::Lock;

/// From this many live threads on, what each costs is worth a message.
const MANY_THREADS: u64 = 1000;

impl Scheduler {
    /// Starts a thread. This switches only if stacks have run out. Both references are to a new
    /// task with this scheduler's hook.
    #[inline]
    pub(crate) fn start(&self, registered: TaskRef, queued: TaskRef) -> io::Result<()> {
        if let Some(limit) = self.limit.as_ref().filter(|limit| !limit.take_place()) {
            self.refused.add(1);
            let message = format!("the runtime is at its limit of max_threads = {}", limit.max);
            // The kind that std gives when the OS refuses a thread.
            return Err(io::Error::new(io::ErrorKind::WouldBlock, message));
        }
        // The scheduler cannot stop while one of its threads is alive, so such a thread may always
        // spawn. Anything else has to ask, even code that a carrier runs between two threads.
        let critical = Critical::enter();
        let is_own = task::with_current(|me| me.has_hook(&self.hook)) == Some(true);
        let worker = with_local(|local| local.index).filter(|_| is_own);
        if worker.is_some() {
            self.workers.shutdown.counter(worker).count_spawn();
        } else if self.has_lost_carriers() {
            self.give_place_back();
            return Err(io::Error::other(
                "the runtime was built before a fork, and has no carriers in this process",
            ));
        } else if !self.workers.shutdown.admit_from_outside() {
            self.give_place_back();
            return Err(io::Error::other("the runtime has shut down"));
        }
        let key = match self.register(registered) {
            Ok(key) => key,
            Err((registered, _)) => {
                drop(critical);
                return self.start_at_limit(registered, queued);
            }
        };
        queued.registry_key.store(key.0, Relaxed);
        if self.has_advice.load(Relaxed) {
            self.advise_if_many();
        }

        match worker {
            _ if self.workers.all.is_empty() => {
                drop(critical);
                return self.start_bound(queued);
            }
            Some(index) => self.workers.all[index].background.push(Entry::New(queued)),
            None => self.workers.injector.push(Entry::New(queued)),
        }
        self.workers.announce_work();
        Ok(())
    }

    /// The rest of `start`, for a thread that has been counted, and could not be promised a stack.
    #[cold]
    fn start_at_limit(&self, registered: TaskRef, queued: TaskRef) -> io::Result<()> {
        let key = self.register_at_limit(registered).inspect_err(|_| {
            self.refused.add(1);
            self.give_place_back();
            self.workers.shutdown.counter(None).count_ending();
            self.stop_if_last();
        })?;
        queued.registry_key.store(key.0, Relaxed);
        let _critical = Critical::enter();
        self.workers.inject(Entry::New(queued));
        Ok(())
    }

    /// Counts a thread as ended.
    #[inline]
    pub(super) fn unregister(&self, task: &TaskRef, worker: Option<usize>) {
        self.remove_from_registry(task, RegistryKey(task.registry_key.load(Relaxed)));
        if self.limit.is_some() && !task.job().has_left_scope() {
            self.give_place_back();
        }
        self.workers.shutdown.counter(worker).count_ending();
    }

    /// Lets another thread start under `max_threads`.
    #[inline]
    pub(crate) fn give_place_back(&self) {
        if let Some(limit) = &self.limit {
            limit.give_place_back();
        }
    }

    /// Gives a thread an OS thread of its own.
    fn start_bound(&self, task: TaskRef) -> io::Result<()> {
        let (scheduler, own) = (self.to_arc(), task.clone());
        let size = self.stacks.round(
            task.metadata
                .stack_size()
                .unwrap_or(self.stacks.default_size()),
        );
        let started = spawn_with_epilogue(task.metadata.name(), size, move || {
            own.bind(std::thread::current());
            let thread = Runnable::claim(own).expect("a joiner claims only what a carrier can run");
            let entered = scheduler.enter();
            // SAFETY: it has just been claimed, and this OS thread was started for it.
            let end = unsafe { thread.run_bound() };
            Box::new(move || {
                // SAFETY: it has run to its end.
                unsafe { entered.finish_outside(end()) }
            })
        });
        started
            .map(|os_thread| task.bind(os_thread))
            .inspect_err(|_| {
                self.refused.add(1);
                self.unregister(&task, None);
                self.stop_if_last();
                // A dump may have found the task meanwhile, and may keep it for any time. But the
                // closure can borrow from the spawner.
                // SAFETY: the OS thread that would have run the job does not exist.
                unsafe { task.job().discard() };
            })
    }

    /// Ends a thread on an OS thread that is not a carrier.
    ///
    /// # Safety
    /// The thread has run to its end, or has been abandoned.
    unsafe fn finish_outside(&self, thread: Runnable) {
        // SAFETY: the caller's promise is the callee's requirement.
        unsafe { self.finish(thread, None) };
        self.stop_if_last();
    }

    /// Reports a thread whose run stack, guard or thread-locals the OS has refused, and ends it.
    #[cold]
    pub(super) fn fail(&self, mut thread: Runnable, error: &io::Error) {
        let reason = format!("{} could not start: {error}", thread.task().metadata);
        // Nobody may ever join the thread, so the failure is printed, as a panic would be. Where
        // one thread fails thousands tend to, so the later ones are only counted.
        let failures = self.failed_starts.add(1);
        let message = match failures {
            1..=3 => format!("{reason}\n"),
            _ if failures == 10u64.pow(failures.ilog10()) => {
                format!("{failures} virtual threads could not start so far\n")
            }
            _ => String::new(),
        };
        let scheduler = self.to_arc();
        let abandon: BlockingCall = Box::new(move || {
            print_error(format_args!("{message}"));
            // SAFETY: the thread never started, and this closure is called once.
            unsafe {
                thread.abandon(reason);
                scheduler.finish_outside(thread);
            }
        });
        // The closure's destructor may wait for another thread, which may need this carrier.
        if self.clock.is_some() {
            abandon();
        } else if let Err((abandon, _)) = self.offload(super::CallKind::User, abandon) {
            abandon();
        }
    }

    /// Says once what makes each of many threads cost far more than it needs to.
    #[cold]
    fn advise_if_many(&self) {
        static HAS_ADVISED: Lock<bool> = Lock::new(false);
        if self.workers.shutdown.count().live() < MANY_THREADS {
            return;
        }
        self.has_advice.store(false, Relaxed);
        if std::mem::replace(&mut *HAS_ADVISED.lock(), true) {
            return;
        }
        match self.config.support {
            Support::None(reason) => print_error(format_args!(
                "warning: {MANY_THREADS} virtual threads are alive, and each is bound to an OS \
                 thread of its own, because {reason}\n"
            )),
            Support::Blocks { .. } => print_error(format_args!(
                "warning: {MANY_THREADS} virtual threads are alive, and the global allocator keeps \
                 a cache for each; to keep one for each carrier, write `#[global_allocator] static \
                 ALLOCATOR: vt::PerCarrier<YourAllocator> = vt::PerCarrier(YourAllocator);`\n"
            )),
        }
    }
}
