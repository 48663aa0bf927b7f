//! What a runtime's OS threads share, and how they are started.

use std::io;
use std::sync::atomic::{AtomicIsize, AtomicU64};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::current;
use super::settings::Settings;
use crate::cancel::Flag;
use crate::compensator::{Job, Pool};
use crate::scheduler::{Driver, Role, Scheduler};
use crate::stack::StackPool;

/// How long an idle compensator waits for another job.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub(crate) struct Core {
    pub(crate) settings: Settings,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) compensator: Pool<Job>,
    pub(crate) pinned_events: AtomicU64,
    /// Cancels every thread.
    pub(super) shutdown: Arc<Flag>,
    /// How many `local!` values its virtual threads have.
    pub(crate) local_values: CachePadded<AtomicIsize>,
}

impl Core {
    pub(super) fn new(settings: Settings) -> Self {
        let stacks = StackPool::new(settings.stack_size, settings.stack_guard);
        Self {
            scheduler: Arc::new(Scheduler::new(stacks, settings.max_threads)),
            compensator: Pool::new(settings.max_compensators, KEEP_ALIVE),
            pinned_events: AtomicU64::new(0),
            local_values: CachePadded::default(),
            shutdown: Arc::default(),
            settings,
        }
    }

    /// Starts an OS thread on which the free functions use this runtime.
    pub(crate) fn start_os_thread(
        self: &Arc<Self>,
        name: String,
        body: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let core = Arc::clone(self);
        let builder = std::thread::Builder::new().name(name.clone());
        let thread = builder.spawn(move || current::enter(&core, || body(&core)));
        thread.map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("the OS refused a thread for {name}: {error}"),
            )
        })
    }

    /// Returns once the carrier is on duty.
    pub(crate) fn start_carrier(
        self: &Arc<Self>,
        index: usize,
        role: Role,
    ) -> io::Result<JoinHandle<()>> {
        let driver = Driver::new(&self.scheduler, index, role)?;
        let (starting, started) = mpsc::channel::<()>();
        let thread = self.start_os_thread(format!("vt-carrier-{index}"), |core| {
            driver.run(|| drop(starting));
            if core.scheduler.has_stopped() {
                core.compensator.close();
            }
        })?;
        started.recv().expect_err("nothing is sent");
        Ok(thread)
    }
}
