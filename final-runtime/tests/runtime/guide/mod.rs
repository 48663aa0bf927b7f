//! The listings of the book's library guide, one module for each page.

mod context;
mod diagnostics;
mod start;
mod testing;
