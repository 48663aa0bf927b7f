//! The other side of a wait: servers and lock holders, on OS threads.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use socket2::SockRef;

use crate::probe::{Outcome, Probe, Scene};

/// Counts the threads that reach it, and holds them until it is opened.
#[derive(Default)]
pub(crate) struct Gate {
    arrived: AtomicUsize,
    open: OnceLock<()>,
}

impl Gate {
    pub(crate) fn pass(&self) {
        self.arrived.fetch_add(1, SeqCst);
        self.open.wait();
    }

    /// A scene in which each of the `waits` calls makes some thread pass this gate.
    pub(crate) fn scene(
        self: Arc<Self>,
        waits: usize,
        body: impl Fn(&Probe) -> Outcome + Send + Sync + 'static,
    ) -> Scene {
        let gate = self.clone();
        Scene::new(body, move || gate.open.set(()).unwrap())
            .confirmed_by(move || self.arrived.load(SeqCst) == waits)
    }
}

/// A scene with a server on loopback, which runs `serve` for each of `waits` connections.
pub(crate) fn with_server(
    waits: usize,
    serve: impl Fn(TcpStream, &Gate) -> Outcome + Send + Sync + 'static,
    client: impl Fn(&Probe, SocketAddr) -> Outcome + Send + Sync + 'static,
) -> Scene {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    SockRef::from(&listener).listen(1024).unwrap();
    let address = listener.local_addr().unwrap();
    let gate = Arc::new(Gate::default());
    let servers_gate = gate.clone();
    thread::spawn(move || {
        thread::scope(|scope| {
            for stream in listener.incoming().take(waits) {
                // A client whose deadline has passed hangs up, so an error here is expected.
                scope.spawn(|| drop(serve(stream.unwrap(), &servers_gate)));
            }
        });
    });
    gate.scene(waits, move |probe| client(probe, address))
}

/// Runs `holder` on an OS thread until it calls its argument, which it does while it holds a lock.
/// The function that is returned lets it go on.
pub(crate) fn hold(holder: impl FnOnce(&dyn Fn()) + Send + 'static) -> impl FnOnce() + 'static {
    let (held, is_held) = mpsc::channel();
    let (release, released) = mpsc::channel();
    let thread = thread::spawn(move || {
        holder(&|| {
            held.send(()).unwrap();
            released.recv().unwrap()
        });
    });
    is_held.recv().unwrap();
    move || {
        release.send(()).unwrap();
        thread.join().unwrap();
    }
}
