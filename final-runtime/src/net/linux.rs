//! What only Linux's sockets have.

use std::io;

/// Linux's options for a [`TcpStream`](crate::net::TcpStream).
///
/// ```
/// use final_runtime::net::{TcpListener, TcpStream};
/// use final_runtime::os::linux::net::TcpStreamExt;
///
/// let listener = TcpListener::bind("127.0.0.1:0")?;
/// let stream = TcpStream::connect(listener.local_addr()?)?;
/// stream.set_quickack(false)?;
/// assert!(!stream.quickack()?);
/// # Ok::<(), std::io::Error>(())
/// ```
pub trait TcpStreamExt: crate::util::Sealed {
    /// Sets `TCP_QUICKACK`, which sends acknowledgements without delay.
    fn set_quickack(&self, quickack: bool) -> io::Result<()>;

    /// The value of `TCP_QUICKACK`.
    fn quickack(&self) -> io::Result<bool>;
}
