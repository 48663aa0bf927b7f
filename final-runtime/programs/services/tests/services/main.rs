//! Each program, run as its users run it, against a real peer on loopback.

mod catalog;
mod chat;
mod crawler;
mod harness;
mod https;
