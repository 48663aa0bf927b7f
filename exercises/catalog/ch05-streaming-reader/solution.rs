//! A blocking reader, made to park.

// FAULT
use std::io::Cursor;
// END
use std::io::{self, Read};

use ch05_compensator as vt;

/// How many bytes each trip to the pool asks for.
pub const CHUNK: usize = 4096;

/// Reads from `R` on the compensator pool.
pub struct Offloaded<R> {
    // HOLE: keep the reader, and whatever else you need
    /// `None` while the reader is away on the pool.
    reader: Option<R>,
    fetched: Cursor<Vec<u8>>,
    //| reader: std::marker::PhantomData<R>,
    // END
}

impl<R: Read + Send + 'static> Offloaded<R> {
    /// Wraps `reader`, and reads nothing yet.
    pub fn new(reader: R) -> Self {
        // HOLE: wrap the reader
        Self {
            reader: Some(reader),
            fetched: Cursor::default(),
        }
        // END
    }
}

impl<R: Read + Send + 'static> Read for Offloaded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // HOLE: serve what is left of the last chunk, or else fetch another
        let count = self.fetched.read(buffer)?;
        if count > 0 || buffer.is_empty() {
            return Ok(count);
        }
        // What can't be lent can be given, and given back.
        let mut reader = self.reader.take().expect("the reader panicked earlier");
        let (reader, mut chunk, result) = vt::blocking(move || {
            let mut chunk = vec![0; CHUNK];
            let result = reader.read(&mut chunk);
            (reader, chunk, result)
        });
        self.reader = Some(reader);
        chunk.truncate(result?);
        self.fetched = Cursor::new(chunk);
        self.fetched.read(buffer)
        // END
    }
}
