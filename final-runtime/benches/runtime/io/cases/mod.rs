//! The cases. They import from here, which is std one time and this crate the other.

mod files;
mod processes;
mod sockets;
mod standard_streams;

use super::{fs, io, net, os, process, thread};
use crate::io::case::Case;

pub(crate) fn all() -> Vec<Case> {
    [
        sockets::CASES,
        files::CASES,
        processes::CASES,
        standard_streams::CASES,
    ]
    .concat()
}
