//! Runs the `book` command against small books made for each test.

mod browser;
mod check;
mod figures;
mod fixture;
mod serve;
