//! [`RuntimeBuilder`].

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::settings::Choices;
use super::{Core, Handle, Runtime};
use crate::scheduler::Role;
use crate::thread;
use crate::watchdog::{self, PinnedEvent, PinnedHandler, TracePinned};

/// The settings of a new [`Runtime`].
///
/// ```
/// use final_runtime as vt;
///
/// let runtime = vt::Runtime::builder()
///     .parallelism(2)
///     .stack_size(512 << 10)
///     .max_threads(100_000)
///     .build()?;
///
/// let error = vt::Runtime::builder().parallelism(0).build().unwrap_err();
/// assert!(error.to_string().contains("parallelism"));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a builder does nothing until it builds a runtime"]
pub struct RuntimeBuilder(Choices);

impl RuntimeBuilder {
    /// How many carriers run virtual threads, from 1 to 4096. The default is
    /// `VT_PARALLELISM`, or else the number of processors.
    pub fn parallelism(mut self, carriers: usize) -> Self {
        self.0.parallelism = Some(carriers);
        self
    }

    /// The size of each thread's stack, from 32 KiB to 1 GiB. The default is
    /// `VT_STACK_SIZE`, or else 256 KiB. Only the pages that a thread touches take
    /// memory.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.0.stack_size = Some(bytes);
        self
    }

    /// How many virtual threads may be alive at once. Beyond that,
    /// [`Builder::spawn`](crate::Builder::spawn) returns an error. By default there is
    /// no limit.
    pub fn max_threads(mut self, threads: usize) -> Self {
        self.0.max_threads = Some(threads);
        self
    }

    /// How many OS threads may run [`blocking`](crate::blocking) calls at once. Further
    /// calls wait their turn. The default is 512.
    pub fn max_compensators(mut self, threads: usize) -> Self {
        self.0.max_compensators = Some(threads);
        self
    }

    /// How many carriers there may be, counting the spares that start when every
    /// carrier is stuck. It is at least the parallelism, which allows no spares. The
    /// default is 256, or the parallelism if that is more.
    pub fn max_carriers(mut self, carriers: usize) -> Self {
        self.0.max_carriers = Some(carriers);
        self
    }

    /// Calls `handler` once for each thread that holds its carrier past the
    /// [threshold](Self::pinned_threshold): when it lets go, or after a second.
    ///
    /// The handler runs on an OS thread of its own, so it may block, log, or call
    /// [`dump`](crate::dump). If it falls 1,024 events behind, further ones are dropped.
    pub fn on_pinned(mut self, handler: impl Fn(&PinnedEvent) + Send + Sync + 'static) -> Self {
        self.0.on_pinned = Some(PinnedHandler(Arc::new(handler)));
        self
    }

    /// How long a thread may hold its carrier before it counts as pinned, from 1 ms to
    /// an hour. The default is 20 ms.
    pub fn pinned_threshold(mut self, threshold: Duration) -> Self {
        self.0.pinned_threshold = Some(threshold);
        self
    }

    /// What to print about pinned threads. The default is `VT_TRACE_PINNED`, or else
    /// [`TracePinned::Stalls`].
    pub fn trace_pinned(mut self, level: TracePinned) -> Self {
        self.0.trace_pinned = Some(level);
        self
    }

    /// Starts the runtime.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput), naming the setting or the
    /// environment variable, if one makes no sense. The OS's error if it refuses a
    /// thread, a descriptor or memory.
    #[inline(never)]
    pub fn build(self) -> io::Result<Runtime> {
        let core = self.build_core()?;

        // If an OS thread cannot start, dropping this stops those that have.
        let mut runtime = Runtime {
            handle: Handle {
                core: Arc::clone(&core),
            },
            os_threads: Vec::new(),
        };
        for index in 0..core.settings.parallelism {
            runtime
                .os_threads
                .push(core.start_carrier(index, Role::Regular)?);
        }
        runtime
            .os_threads
            .push(core.start_os_thread("vt-watchdog".into(), watchdog::watch)?);
        Ok(runtime)
    }

    /// All of a runtime but its OS threads.
    pub(crate) fn build_core(self) -> io::Result<Arc<Core>> {
        let core = Arc::new(Core::new(self.0.resolve()?));
        thread::report_overflows();
        thread::name_threads_in_panics();
        Ok(core)
    }
}
