//! [`RuntimeBuilder`].

use std::io;
use std::sync::Arc;

use super::settings::Choices;
use super::{Core, Handle, Runtime};
use crate::scheduler::Role;
use crate::thread;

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

    /// Starts the runtime.
    ///
    /// # Errors
    /// [`InvalidInput`](io::ErrorKind::InvalidInput), naming the setting or the
    /// environment variable, if one makes no sense. The OS's error if it refuses a
    /// thread, a descriptor or memory.
    pub fn build(self) -> io::Result<Runtime> {
        let core = Arc::new(Core::new(self.0.resolve()?));
        thread::report_overflows();
        thread::name_threads_in_panics();

        // If a carrier cannot start, dropping this stops those that have.
        let mut runtime = Runtime {
            handle: Handle { core },
            carriers: Vec::new(),
        };
        for index in 0..runtime.handle.core.settings.parallelism {
            runtime
                .carriers
                .push(runtime.handle.core.start_carrier(index, Role::Regular)?);
        }
        Ok(runtime)
    }
}
