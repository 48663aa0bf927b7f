//! `cached` for macOS, which cannot be asked to refuse a call that would wait for the
//! disk. Everything goes to the compensator pool.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

pub(crate) fn open(_: &Path) -> Option<io::Result<(File, Metadata)>> {
    None
}

pub(crate) fn metadata(_: &Path, _follow_links: bool) -> Option<io::Result<Metadata>> {
    None
}

pub(crate) fn is_local(_: &File, _: &Metadata) -> bool {
    false
}

pub(crate) fn read(_: &File, _: &mut [u8], _offset: Option<u64>) -> Option<usize> {
    None
}

pub(crate) fn expect_writer(_: &File) -> io::Result<()> {
    unreachable!("`open` opens nothing here")
}
