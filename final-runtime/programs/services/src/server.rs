//! A thread for each connection, up to a limit, until a signal says to stop.

use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result};
use final_runtime as vt;
use signal_hook::consts::{SIGINT, SIGTERM};
use vt::CancelToken;
use vt::net::{Shutdown, TcpListener, TcpStream};
use vt::sync::Semaphore;

use crate::{Options, log};

/// How long a peer has to close its side, after we have closed ours.
const LINGER: Duration = Duration::from_secs(1);

/// Where to listen, and how many connections to serve at once.
pub struct Server {
    address: String,
    limit: usize,
}

impl Server {
    /// Takes `--listen` and `--limit`.
    pub fn new(options: &mut Options) -> Result<Self> {
        let address = options.optional("--listen")?;
        let limit = options.optional("--limit")?;
        Ok(Self {
            address: address.unwrap_or_else(|| "127.0.0.1:8080".into()),
            limit: limit.map_or(16_384, NonZeroUsize::get),
        })
    }

    /// Calls `serve` for each connection. On `SIGTERM` or `SIGINT` it stops listening,
    /// cancels the token that those calls were given, and waits for them to return.
    pub fn run(self, serve: impl Fn(&TcpStream, &CancelToken) -> Result<()> + Sync) -> Result<()> {
        let mut signals = stop_signals()?;
        let listener = TcpListener::bind(&self.address)
            .with_context(|| format!("cannot listen on {}", self.address))?;
        log(format_args!("listening on {}", listener.local_addr()?));

        let serve = &serve;
        // ANCHOR: accept
        let (slots, closing) = (&Semaphore::new(self.limit), &CancelToken::new());
        vt::scope(|scope| {
            scope.spawn(|| {
                let _ = signals.read_exact(&mut [0]);
                closing.cancel();
            });
            while !closing.is_cancelled() {
                // The slot comes first, so clients past the limit wait in the kernel.
                let next = || io::Result::Ok((slots.acquire_cancellable()?, listener.accept()?));
                match closing.run(next) {
                    Ok((slot, (socket, peer))) => drop(scope.spawn(move || {
                        if let Err(error) = serve(&socket, closing) {
                            log(format_args!("{peer}: {error:#}"));
                        }
                        let _ = hang_up(socket);
                        drop(slot);
                    })),
                    Err(error) if vt::is_cancelled(&error) => {}
                    Err(error) => back_off(&error),
                }
            }
            drop(listener);
            log("no longer listening");
        });
        // ANCHOR_END: accept
        Ok(())
    }
}

/// A socket that is sent a byte for each signal, so that a thread can park on it.
fn stop_signals() -> io::Result<vt::net::unix::UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for signal in [SIGTERM, SIGINT] {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    Ok(reader.into())
}

/// The usual cause is a lack of descriptors, which trying again at once does not cure.
fn back_off(error: &io::Error) {
    log(format_args!("cannot accept: {error}"));
    vt::sleep(Duration::from_millis(100));
}

/// Closing with bytes unread would reset the connection, and could lose our last words.
fn hang_up(mut socket: TcpStream) -> io::Result<()> {
    socket.shutdown(Shutdown::Write)?;
    socket.set_nonblocking(false)?;
    vt::timeout(LINGER, || io::copy(&mut socket, &mut io::sink())).map(drop)
}
