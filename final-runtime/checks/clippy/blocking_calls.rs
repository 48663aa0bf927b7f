//! Uses everything that `clippy.toml` lists. `cargo ci clippy` checks that each is flagged.

pub fn methods() {
    let time = std::time::Duration::ZERO;
    std::thread::sleep(time);
    std::thread::park();
    std::thread::park_timeout(time);
    std::thread::scope(|_| ());
    let _ = std::thread::spawn(|| ()).join();
    let _ = std::net::ToSocketAddrs::to_socket_addrs("localhost:80");
    drop(std::sync::Mutex::new(()).lock());
    drop(std::sync::RwLock::new(()).read());
    drop(std::sync::RwLock::new(()).write());
    let _ = std::sync::mpsc::channel::<()>();
    let _ = std::sync::mpsc::sync_channel::<()>(1);
    let _ = std::io::stdin();
    let _ = std::io::pipe();
    let _ = std::fs::read("a");
    let _ = std::fs::read_to_string("a");
    let _ = std::fs::read_dir("a");
    let _ = std::fs::write("a", "");
    let _ = std::fs::copy("a", "b");
    let _ = std::fs::remove_dir_all("a");
}

pub struct Types(
    pub std::net::TcpListener,
    pub std::net::TcpStream,
    pub std::net::UdpSocket,
    pub std::os::unix::net::UnixListener,
    pub std::os::unix::net::UnixStream,
    pub std::os::unix::net::UnixDatagram,
    pub std::sync::Condvar,
    pub std::sync::Barrier,
    pub std::fs::File,
    pub std::fs::OpenOptions,
    pub std::process::Command,
);
