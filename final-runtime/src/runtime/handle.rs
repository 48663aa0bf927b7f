//! [`Handle`].

use std::sync::Arc;
use std::{fmt, io};

#[cfg(doc)]
use super::Runtime;
use super::with_current;
use crate::rt::scheduler::Scheduler;

/// A reference to a [`Runtime`], for spawning onto it from anywhere.
///
/// ```
/// use final_runtime as vt;
///
/// let runtime = vt::Runtime::new()?;
/// let handle = runtime.handle().clone();
/// let outsider = std::thread::spawn(move || handle.run(vt::is_virtual));
/// assert!(outsider.join().unwrap());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Handle {
    pub(crate) scheduler: Arc<Scheduler>,
}

impl Handle {
    /// The runtime that the free functions would use: the caller's, or else the
    /// default one.
    ///
    /// # Errors
    /// If the default runtime is needed and cannot start.
    pub fn current() -> io::Result<Self> {
        with_current(|scheduler| Self {
            scheduler: scheduler.to_arc(),
        })
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle")
            .field(&self.scheduler.config)
            .finish()
    }
}
