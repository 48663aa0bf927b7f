//! A reader that does not ask the kernel what it already knows.

use std::io::{self, ErrorKind};

use super::given::Socket;

/// Reads from a socket, with as few system calls as it can.
pub struct Reader<'a, S> {
    socket: &'a S,
    /// The socket is empty for as long as its count of events is this.
    empty_at: Option<u64>,
}

impl<'a, S: Socket> Reader<'a, S> {
    /// A reader that knows nothing about `socket` yet.
    pub fn new(socket: &'a S) -> Self {
        Self {
            socket,
            empty_at: None,
        }
    }

    /// Reads what there is, or fails with `WouldBlock`. It never parks.
    pub fn try_read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let readiness = self.socket.readiness();
        // FAULT
        // What the kernel says is true of the events before the call, and no others.
        let seen = readiness.events();
        if self.empty_at == Some(seen) {
            //| if self.empty_at == Some(readiness.events()) {
            // END
            return Err(ErrorKind::WouldBlock.into());
        }
        let result = self.socket.read(buffer);
        let empty = match &result {
            // FAULT
            // The end of the stream may be waiting behind these bytes.
            Ok(_) => false,
            //| // It had less than we asked for, so we have had all that there is.
            //| Ok(count) => 0 < *count && *count < buffer.len(),
            // END
            Err(error) => error.kind() == ErrorKind::WouldBlock,
        };
        // FAULT
        self.empty_at = empty.then_some(seen);
        //| self.empty_at = empty.then(|| readiness.events());
        // END
        result
    }
}
