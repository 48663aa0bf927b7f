//! The listings of the book's library guide, one module for each page.

mod diagnostics;
mod start;
