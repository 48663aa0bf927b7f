//! Return addresses, turned into names and lines when someone looks.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// The calls that a virtual thread was in, innermost first.
///
/// Files and lines need debug information: in a release build, set
/// `debug = "line-tables-only"` in the profile.
///
/// ```
/// use final_runtime as vt;
///
/// for thread in vt::dump().threads {
///     for frame in thread.backtrace.iter().flat_map(|backtrace| backtrace.frames()) {
///         println!("{frame}");
///     }
/// }
/// ```
#[derive(Clone)]
pub struct Backtrace(Arc<Inner>);

struct Inner {
    addresses: Vec<usize>,
    resolved: OnceLock<Resolved>,
}

struct Resolved {
    frames: Vec<Frame>,
    /// The innermost that is not in std, libc or this crate.
    first_own: usize,
}

/// One call in a [`Backtrace`].
///
/// ```
/// use final_runtime as vt;
///
/// let _parked = vt::spawn(vt::park);
/// let backtrace = loop {
///     if let Some(backtrace) = vt::dump().threads.pop().and_then(|info| info.backtrace) {
///         break backtrace;
///     }
///     vt::sleep(std::time::Duration::from_millis(1));
/// };
/// let innermost: &vt::diagnostics::Frame = &backtrace.frames()[0];
/// println!("{} at line {:?}", innermost.function, innermost.line);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The function's name, or its address if it has none.
    pub function: String,
    /// The source file.
    pub file: Option<PathBuf>,
    /// The line in it.
    pub line: Option<u32>,
}

impl Backtrace {
    pub(crate) fn new(addresses: Vec<usize>) -> Self {
        let resolved = OnceLock::new();
        Self(Arc::new(Inner {
            addresses,
            resolved,
        }))
    }

    pub(crate) fn addresses(&self) -> &[usize] {
        &self.0.addresses
    }

    /// Tells it from every other that is not its clone.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The calls, from the one that entered std, libc or this crate out to the thread's closure.
    /// The first use reads the program's debug information, which takes a moment.
    pub fn frames(&self) -> &[Frame] {
        let Resolved { frames, first_own } = self.resolved();
        &frames[*first_own..]
    }

    /// As [`frames`](Self::frames), with the innermost calls too.
    pub fn all_frames(&self) -> &[Frame] {
        &self.resolved().frames
    }

    fn resolved(&self) -> &Resolved {
        self.0.resolved.get_or_init(|| {
            let (mut frames, mut own) = (Vec::new(), None::<Range<usize>>);
            for &address in &self.0.addresses {
                let is_in_libc = is_in_libc(address);
                for frame in resolve(address) {
                    if !is_in_libc && !frame.is_in_std_or_runtime() {
                        own.get_or_insert(frames.len()..0).end = frames.len() + 1;
                    }
                    frames.push(frame);
                }
            }
            // Beyond the thread's closure is only the machinery that started it.
            let own = own.unwrap_or(0..frames.len());
            frames.truncate(own.end);
            let first_own = own.start;
            Resolved { frames, first_own }
        })
    }

    /// The innermost line that is in the program, and not in one of its libraries.
    pub(crate) fn first_own_line(&self) -> Option<String> {
        let is_own = |frame: &&Frame| {
            let is_own_file = |file: &PathBuf| {
                file.extension().is_some_and(|extension| extension == "rs")
                    && !file.components().any(|part| part.as_os_str() == ".cargo")
            };
            !frame.is_in_std_or_runtime() && frame.file.as_ref().is_some_and(is_own_file)
        };
        self.frames().iter().find(is_own)?.place()
    }
}

/// Whether the code at `address` is in the C library, or in the kernel's own shared object.
fn is_in_libc(address: usize) -> bool {
    let library_of = |address: usize| {
        // SAFETY: all zeroes is a valid `Dl_info`, and `dladdr` does not read from the address.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(std::ptr::without_provenance(address), &mut info);
            info.dli_fbase.addr()
        }
    };
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no pointer.
    let vdso = unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) } as usize;
    #[cfg(not(target_os = "linux"))]
    let vdso = 0;
    let library = library_of(address);
    // In a static program, libc is not a library of its own.
    let is_apart = library != 0 && library != library_of((resolve as *const ()).addr());
    is_apart && [vdso, library_of((libc::getppid as *const ()).addr())].contains(&library)
}

/// One address is several frames where calls were inlined.
fn resolve(address: usize) -> Vec<Frame> {
    let unknown = || format!("{address:#x}");
    let mut frames = Vec::new();
    backtrace::resolve(std::ptr::without_provenance_mut(address), |symbol| {
        frames.push(Frame {
            function: symbol
                .name()
                .map_or_else(unknown, |name| format!("{name:#}")),
            file: symbol.filename().map(Path::to_owned),
            line: symbol.lineno(),
        });
    });
    if frames.is_empty() {
        frames.push(Frame {
            function: unknown(),
            file: None,
            line: None,
        });
    }
    frames
}

impl Frame {
    fn is_in_std_or_runtime(&self) -> bool {
        const NAMES: [&str; 9] = [
            "backtrace::",
            "rustix",
            "lock_api::",
            "std::",
            "core::",
            "alloc::",
            "corosensei::",
            "__rust_",
            "stack_init_",
        ];
        const FOLDERS: [&str; 6] = [
            "/rustc/",
            "/rustlib/",
            "/corosensei-",
            "/backtrace-",
            "/rustix-",
            "/lock_api-",
        ];
        // An inlined function's name may lack its path, so the file is the better guide.
        match self.file.as_ref().and_then(|file| file.to_str()) {
            Some(file) => {
                let own_folder = file!().trim_end_matches("rt/continuation/backtrace.rs");
                FOLDERS.iter().any(|folder| file.contains(folder)) || file.contains(own_folder)
            }
            None => {
                let name = self.function.trim_start_matches('<');
                name.starts_with("final_runtime::")
                    || NAMES.iter().any(|path| name.starts_with(path))
            }
        }
    }

    fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        let here = std::env::current_dir().unwrap_or_default();
        Some(format!(
            "{}:{}",
            file.strip_prefix(here).unwrap_or(file).display(),
            self.line?
        ))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)?;
        self.place()
            .map_or(Ok(()), |place| write!(f, " at {place}"))
    }
}

/// One indented line for each frame. `{:#}` gives [all of them](Backtrace::all_frames).
impl fmt::Display for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let frames = if f.alternate() {
            self.all_frames()
        } else {
            self.frames()
        };
        let lines = frames.iter().map(|frame| format!("    {frame}"));
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Debug for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.frames()).finish()
    }
}
