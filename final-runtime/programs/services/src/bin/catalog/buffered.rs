//! A socket with the read buffer that `http::serve` needs. A TLS stream has its own.

use std::io::{self, BufRead, BufReader, Read, Write};

use final_runtime::net::TcpStream;

pub(crate) struct Buffered<'a>(BufReader<&'a TcpStream>);

impl<'a> Buffered<'a> {
    pub(crate) fn new(socket: &'a TcpStream) -> Self {
        Self(BufReader::new(socket))
    }
}

impl Read for Buffered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl BufRead for Buffered<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.0.consume(amount);
    }
}

impl Write for Buffered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.get_mut().flush()
    }
}
