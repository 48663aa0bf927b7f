//! The listings of the book's library guide, one module for each page.

mod context;
mod diagnostics;
mod files;
mod futures;
mod select;
mod sockets;
mod start;
mod sync;
mod testing;
