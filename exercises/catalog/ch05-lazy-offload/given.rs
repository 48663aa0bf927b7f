//! A pretend disk with room for one file. It notices who calls it.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, Mutex};

use ch05_compensator as vt;

/// A handle to the disk. Clones refer to the same one.
#[derive(Clone)]
pub struct Disk(Arc<Mutex<State>>);

struct State {
    bytes: Vec<u8>,
    good_bytes: usize,
    on_carrier: Vec<&'static str>,
}

/// The open file. Dropping it closes it, which can block like any other call.
pub struct File {
    disk: Disk,
    position: usize,
}

impl Disk {
    /// A disk that holds `text`. Reading or writing beyond `good_bytes` fails.
    pub fn new(text: &str, good_bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(State {
            bytes: text.into(),
            good_bytes,
            on_carrier: Vec::new(),
        })))
    }

    /// Opens the file for reading.
    pub fn open(&self) -> io::Result<File> {
        self.note("open");
        Ok(File {
            disk: self.clone(),
            position: 0,
        })
    }

    /// Empties the file, and opens it for writing.
    pub fn create(&self) -> io::Result<File> {
        self.0.lock().unwrap().bytes.clear();
        self.open()
    }

    /// What the file holds.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap().bytes).into_owned()
    }

    /// The calls that would have blocked a carrier.
    pub fn calls_on_a_carrier(&self) -> Vec<&'static str> {
        self.0.lock().unwrap().on_carrier.clone()
    }

    fn note(&self, call: &'static str) {
        let calls = &mut self.0.lock().unwrap().on_carrier;
        if vt::current().is_virtual() && !calls.contains(&call) {
            calls.push(call);
        }
    }
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.disk.note("read");
        let state = self.disk.0.lock().unwrap();
        if self.position >= state.good_bytes {
            return Err(io::Error::other("bad sector"));
        }
        let end = state.bytes.len().min(state.good_bytes);
        let count = (&state.bytes[self.position..end]).read(buffer)?;
        self.position += count;
        Ok(count)
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.disk.note("write");
        let mut state = self.disk.0.lock().unwrap();
        if state.bytes.len() + bytes.len() > state.good_bytes {
            return Err(ErrorKind::StorageFull.into());
        }
        state.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.disk.note("close");
    }
}
