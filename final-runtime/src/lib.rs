//! Virtual threads for Rust: std's blocking API, on a few OS threads.
//!
//! Write one thread for each connection, with ordinary blocking calls. When a call
//! would block, its virtual thread **parks** and the OS thread that was **carrying**
//! it runs another. Porting from std is changing imports.
//!
//! ```
//! use final_runtime as vt;
//! use std::io::{Read, Write};
//! use vt::net::{TcpListener, TcpStream};
//!
//! let listener = TcpListener::bind("127.0.0.1:0")?;
//! let address = listener.local_addr()?;
//! vt::spawn(move || {
//!     for stream in listener.incoming().flatten() {
//!         vt::spawn(move || std::io::copy(&mut &stream, &mut &stream));
//!     }
//! });
//!
//! let mut client = TcpStream::connect(address)?;
//! client.write_all(b"echo")?;
//! let mut reply = [0; 4];
//! client.read_exact(&mut reply)?;
//! assert_eq!(&reply, b"echo");
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! | here | as in |
//! |---|---|
//! | [`spawn`], [`scope`], [`sleep`], [`park`], [`Builder`] and the rest | [`std::thread`] |
//! | [`net`], [`fs`], [`io`], [`process`], [`os`] | [`std::net`] and the others of those names |
//! | [`sync`] | [`std::sync`] |
//! | [`time`] | [`std::time`] |
//!
//! Every call also works on a plain OS thread, which it blocks. [`blocking`] runs any
//! other call that may block. [`Runtime`] holds the settings.
//!
//! Read [`spawn`] for what the threads of one carrier share.

#[cfg(not(all(
    any(target_os = "linux", target_os = "macos"),
    any(target_arch = "x86_64", target_arch = "aarch64"),
)))]
compile_error!(
    "final-runtime runs on Linux and macOS, on x86-64 and aarch64; on Windows use WSL 2"
);

mod cancel;
mod compensator;
mod continuation;
pub mod diagnostics;
mod environment;
mod forward;
pub mod fs;
mod future;
pub mod io;
mod local_key;
pub mod net;
mod on_first_use;
pub mod os;
mod panics;
mod poller;
pub mod process;
mod runtime;
mod scheduler;
mod scoped_value;
mod shim;
mod spans;
mod spawn;
mod stack;
mod stamp;
pub mod sync;
mod sys;
pub mod task_scope;
pub mod test;
mod thread;
pub mod time;
mod timers;
#[cfg(feature = "tokio")]
pub mod tokio;
mod virtual_time;
mod wait_queue;
mod watchdog;

pub use cancel::{
    CancelToken, Cancelled, CancelledWith, checkpoint, deadline, is_cancelled, shield, timeout,
    try_sleep,
};
pub use compensator::{blocking, spawn_blocking};
pub use continuation::pin;
pub use diagnostics::{dump, metrics};
pub use future::{block_on, try_block_on};
pub use local_key::{AccessError, LocalKey};
pub use runtime::{Handle, Runtime, RuntimeBuilder, Shutdown};
pub use scoped_value::ScopedValue;
pub use spawn::{Builder, JoinFuture, JoinHandle, Scope, ScopedJoinHandle, scope, spawn};
pub use std::thread::{Result, available_parallelism, panicking};
pub use task_scope::TaskScope;
pub use thread::{
    Thread, ThreadId, current, is_virtual, park, park_cancellable, park_timeout, sleep, yield_now,
};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct ReadmeExamples;

#[doc(hidden)]
pub mod __select_support {
    pub use crate::sync::select_cases::{IntoCase, cancelled, readable, recv, run, send, writable};
}
