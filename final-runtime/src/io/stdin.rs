//! Standard input.
//!
//! Its mode is shared with the shell, so it cannot be made non-blocking, and a read may
//! wait for ever, so it must not hold a thread of the pool. It has a thread of its own,
//! which reads only when asked.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, IoSliceMut, Lines, Read};
use std::sync::{LazyLock, PoisonError};

use crate::rt::task;
use crate::sync::channel::{self, Receiver, Sender};
use crate::sync::{Mutex, MutexGuard};
use crate::sys::fd;
use crate::util::macros::{opaque_debug, shows_descriptor};

/// As much as a pipe holds, so that one trip to the thread can empty it.
const CHUNK: usize = 64 << 10;

static INPUT: LazyLock<Mutex<BufReader<Input>>> =
    LazyLock::new(|| Mutex::new(BufReader::with_capacity(CHUNK, Input(None))));

/// The unbuffered stream, with its thread once that has been needed.
struct Input(Option<Reader>);

struct Reader {
    requests: Sender<usize>,
    replies: Receiver<io::Result<Vec<u8>>>,
    /// Whether a reply is due. A cancelled read leaves it for the next, which may have
    /// less room.
    has_asked: bool,
    unread: VecDeque<u8>,
}

impl Reader {
    fn start() -> io::Result<Self> {
        let (requests, asked) = channel::unbounded();
        let (answer, replies) = channel::unbounded();
        let thread = std::thread::Builder::new().name("vt-stdin".into());
        thread.spawn(move || {
            let mut buffer = vec![0; CHUNK];
            asked.iter().try_for_each(|room: usize| {
                let read = io::stdin().read(&mut buffer[..room.min(CHUNK)]);
                answer.send(read.map(|read| buffer[..read].to_vec()))
            })
        })?;
        Ok(Self {
            requests,
            replies,
            has_asked: false,
            unread: VecDeque::new(),
        })
    }

    fn is_idle(&self) -> bool {
        !self.has_asked && self.unread.is_empty()
    }

    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        if self.is_idle() {
            self.requests
                .send(buf.len())
                .expect("the thread never ends");
            self.has_asked = true;
        }
        if self.has_asked {
            let reply = self.replies.recv_cancellable()?;
            self.has_asked = false;
            self.unread = reply.expect("the thread never ends")?.into();
        }
        self.unread.read(buf)
    }
}

impl Read for Input {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        if task::may_simply_block() && self.0.as_ref().is_none_or(Reader::is_idle) {
            return io::stdin().read(buf);
        }
        let reader = match &mut self.0 {
            Some(reader) => reader,
            none => none.insert(Reader::start()?),
        };
        reader.read(buf)
    }
}

/// A handle to standard input, like [`std::io::stdin`].
///
/// It has a buffer of its own: what it has read ahead, std's handle does not see.
#[must_use]
pub fn stdin() -> Stdin {
    Stdin(())
}

/// Standard input, like [`std::io::Stdin`].
///
/// ```
/// use final_runtime::io::{self, Read};
///
/// fn ask_name() -> io::Result<String> {
///     let mut name = String::new();
///     io::stdin().read_line(&mut name)?;
///     Ok(name)
/// }
/// # assert_eq!(io::stdin().take(0).read(&mut [0])?, 0);
/// # Ok::<(), io::Error>(())
/// ```
pub struct Stdin(());

/// Sole use of standard input and its buffer. It may be held across a park.
///
/// ```
/// use final_runtime::io::{self, BufRead};
///
/// let first_lines = io::stdin().lock().lines().take(3);
/// assert_eq!(first_lines.size_hint().1, Some(3));
/// ```
#[must_use = "if unused stdin will immediately unlock"]
pub struct StdinLock<'a>(MutexGuard<'a, BufReader<Input>>);

opaque_debug!(Stdin, StdinLock<'_>);
shows_descriptor!(Stdin, |_this| fd::standard_stream(libc::STDIN_FILENO));
shows_descriptor!(StdinLock<'_>, |_this| fd::standard_stream(
    libc::STDIN_FILENO
));

impl Stdin {
    /// Waits for sole use of the stream.
    pub fn lock(&self) -> StdinLock<'static> {
        StdinLock(INPUT.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn lock_for_read(&self) -> io::Result<StdinLock<'static>> {
        let guard = INPUT.lock_cancellable()?;
        Ok(StdinLock(guard.unwrap_or_else(PoisonError::into_inner)))
    }

    /// Appends a line, with its newline, to `buf`.
    pub fn read_line(&self, buf: &mut String) -> io::Result<usize> {
        self.lock_for_read()?.read_line(buf)
    }

    /// The lines, without their newlines.
    #[must_use = "`self` will be dropped if the result is not used"]
    pub fn lines(self) -> Lines<StdinLock<'static>> {
        self.lock().lines()
    }
}

/// Each call holds the lock from its start to its end.
macro_rules! impl_read {
    ($($handle:ty),* => |$this:ident| $reader:expr) => {$(
        impl Read for $handle {
            impl_read!(|$this| $reader;
                read(&mut [u8]) -> usize,
                read_vectored(&mut [IoSliceMut<'_>]) -> usize,
                read_to_end(&mut Vec<u8>) -> usize,
                read_to_string(&mut String) -> usize,
                read_exact(&mut [u8]) -> ()
            );
        }
    )*};
    (|$this:ident| $reader:expr; $($name:ident($buf:ty) -> $result:ty),*) => {$(
        fn $name(&mut self, buf: $buf) -> io::Result<$result> {
            let $this = self;
            $reader.$name(buf)
        }
    )*};
}

impl_read!(Stdin, &Stdin => |stdin| stdin.lock_for_read()?);
impl_read!(StdinLock<'_> => |lock| lock.0);

impl BufRead for StdinLock<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.0.consume(amount);
    }
}
