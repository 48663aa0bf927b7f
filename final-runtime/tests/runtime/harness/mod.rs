//! What the tests share.

mod carriers;
mod child;
mod panics;
mod pools;
#[cfg(target_os = "linux")]
mod procfs;
mod runtimes;
#[cfg(target_os = "linux")]
mod seccomp;
mod stack;
mod streams;
mod traits;
mod waits;

pub(crate) use carriers::*;
pub(crate) use child::*;
pub(crate) use panics::*;
pub(crate) use pools::*;
#[cfg(target_os = "linux")]
pub(crate) use procfs::*;
pub(crate) use runtimes::*;
#[cfg(target_os = "linux")]
pub(crate) use seccomp::*;
pub(crate) use stack::*;
pub(crate) use streams::*;
pub(crate) use traits::*;
pub(crate) use waits::*;
