//! Reading, writing and seeking a [`File`].

use std::fs;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;

use super::File;
use super::file::Kind;
use crate::compensator::offload;
use crate::poller::{wait_on, wait_until_ready};
use crate::scheduler;
use crate::sys::cached;
use crate::sys::fd::{self, Direction};

/// Copying more than this would keep the carrier for a good part of a quantum, and
/// takes so long that a trip to the pool adds little.
const MOST_ON_A_CARRIER: usize = 1 << 20;

impl File {
    /// Makes a call on the pool. A stream may never be ready, so its wait is not spent
    /// there.
    fn transfer<T: Send>(
        &self,
        direction: Direction,
        call: impl FnOnce(&fs::File) -> io::Result<T> + Send,
    ) -> io::Result<T> {
        if self.kind()? == Some(Kind::Stream) && fd::would_wait(self.as_fd(), direction)? {
            let wait = wait_on(self.as_fd(), direction);
            wait_until_ready(self.as_fd(), direction, &wait)?;
        }
        offload(|| call(&self.inner))
    }

    /// Reads at `offset`, or else at the cursor. As in std, only the end of a stored
    /// file makes the read short.
    fn read_from(&self, buf: &mut [u8], offset: Option<u64>) -> io::Result<usize> {
        let after = |filled: usize| offset.map(|offset| offset + filled as u64);
        let mut filled = 0;
        if self.kind()? == Some(Kind::Local) && buf.len() <= MOST_ON_A_CARRIER {
            scheduler::spend_budget();
            while let Some(read) = cached::read(&self.inner, &mut buf[filled..], after(filled)) {
                filled += read;
                if read == 0 || filled == buf.len() {
                    return Ok(filled);
                }
            }
        }
        let rest = &mut buf[filled..];
        let read = match after(filled) {
            Some(offset) => offload(|| self.inner.read_at(rest, offset)),
            None if rest.is_empty() => offload(|| (&self.inner).read(rest)),
            None => self.transfer(Direction::Read, |mut file| file.read(rest)),
        };
        match read {
            // The bytes must not be lost. The next read will meet the error again.
            Err(_) if filled > 0 => Ok(filled),
            read => Ok(filled + read?),
        }
    }

    fn read_all(&self, bytes: &mut Vec<u8>) -> io::Result<usize> {
        let mut file = &self.inner;
        match self.kind()? {
            Some(Kind::Local) => {
                scheduler::spend_budget();
                let left = file
                    .metadata()?
                    .len()
                    .saturating_sub(file.stream_position()?);
                read_rest(file, left, bytes)
            }
            // `Take` has only the plain loop of reads, each of which can park.
            Some(Kind::Stream) => self.take(u64::MAX).read_to_end(bytes),
            Some(Kind::Stored) | None => offload(|| file.read_to_end(bytes)),
        }
    }
}

/// Appends what is left of a stored file, which its metadata says is `expected` bytes.
pub(super) fn read_rest(
    mut file: &fs::File,
    expected: u64,
    bytes: &mut Vec<u8>,
) -> io::Result<usize> {
    let start = bytes.len();
    if expected <= MOST_ON_A_CARRIER as u64 {
        // With room for one byte more, getting just what was expected shows the end.
        bytes.resize(start + expected as usize + 1, 0);
        let read = cached::read(file, &mut bytes[start..], None);
        bytes.truncate(start + read.unwrap_or(0));
        if read == Some(expected as usize) {
            return Ok(expected as usize);
        }
    }
    offload(|| file.read_to_end(bytes))?;
    Ok(bytes.len() - start)
}

pub(super) fn into_text(bytes: Vec<u8>) -> io::Result<String> {
    String::from_utf8(bytes)
        .map_err(|_| io::Error::new(ErrorKind::InvalidData, "stream did not contain valid UTF-8"))
}

macro_rules! impl_io {
    ($($file:ty),*) => {$(
        impl Read for $file {
            fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
                self.read_from(buf, None)
            }

            fn read_vectored(&mut self, bufs: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
                self.transfer(Direction::Read, |mut file| file.read_vectored(bufs))
            }

            fn read_to_end(&mut self, buf: &mut Vec<u8>) -> io::Result<usize> {
                self.read_all(buf)
            }

            fn read_to_string(&mut self, buf: &mut String) -> io::Result<usize> {
                let mut bytes = Vec::new();
                let read = self.read_all(&mut bytes);
                // As in std, text that came before an error is kept.
                match into_text(bytes) {
                    Ok(text) if buf.capacity() == 0 => *buf = text,
                    Ok(text) => buf.push_str(&text),
                    Err(error) => return read.and(Err(error)),
                }
                read
            }
        }

        impl Write for $file {
            fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
                self.transfer(Direction::Write, |mut file| file.write(buf))
            }

            fn write_vectored(&mut self, bufs: &[IoSlice<'_>]) -> io::Result<usize> {
                self.transfer(Direction::Write, |mut file| file.write_vectored(bufs))
            }

            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }

        impl Seek for $file {
            fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
                match to {
                    SeekFrom::End(_) => self.consult(|mut file| file.seek(to)),
                    SeekFrom::Start(_) | SeekFrom::Current(_) => (&self.inner).seek(to),
                }
            }
        }
    )*};
}

impl_io!(File, &File);

impl FileExt for File {
    fn read_at(&self, buf: &mut [u8], offset: u64) -> io::Result<usize> {
        self.read_from(buf, Some(offset))
    }

    fn write_at(&self, buf: &[u8], offset: u64) -> io::Result<usize> {
        offload(|| self.inner.write_at(buf, offset))
    }
}
