//! Return addresses, turned into names and lines when someone looks.

use std::fmt;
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
    frames: OnceLock<Vec<Frame>>,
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
        let frames = OnceLock::new();
        Self(Arc::new(Inner { addresses, frames }))
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.addresses.len()
    }

    /// Tells it from every other that is not its clone.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The calls, from the innermost out to the thread's closure. The first use reads
    /// the program's debug information, which takes a moment.
    pub fn frames(&self) -> &[Frame] {
        self.0.frames.get_or_init(|| {
            let mut frames: Vec<_> = self
                .0
                .addresses
                .iter()
                .flat_map(|&at| resolve(at))
                .collect();
            // Beyond the thread's closure is only the machinery that started it.
            let outermost = frames
                .iter()
                .rposition(|frame| !frame.is_in_std_or_runtime());
            frames.truncate(outermost.map_or(frames.len(), |index| index + 1));
            frames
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
        const NAMES: [&str; 6] = [
            "std::",
            "core::",
            "alloc::",
            "corosensei::",
            "__rust_",
            "stack_init_",
        ];
        const FOLDERS: [&str; 3] = ["/rustc/", "/rustlib/", "/corosensei-"];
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

/// One indented line for each frame.
impl fmt::Display for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.frames().iter().map(|frame| format!("    {frame}"));
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Debug for Backtrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.frames()).finish()
    }
}
