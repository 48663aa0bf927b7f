//! A C++ library. Its source is a link to the one that the library's own tests use.

use std::ffi::{c_int, c_long};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::process::Command;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;

use libloading::Library;

use crate::probe::{Probe, Scene};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/crates/library.cpp");

fn load() -> Library {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("library.so");
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-shared", "-fPIC", "-O1", SOURCE, "-o"]);
    let status = compiler.arg(&path).status().expect("`c++` is installed");
    assert!(status.success(), "{compiler:?} failed");
    // SAFETY: the library's constructor and destructor only sleep.
    unsafe { Library::new(path) }.unwrap()
}

/// Each thread throws a value of its own, waits in the handler, and then throws that value again.
pub(crate) fn read_in_catch(waits: usize) -> Scene {
    type Function = extern "C" fn(c_int, c_long) -> c_long;
    let (library, values) = (load(), AtomicI64::new(0));
    let (reader, mut writer) = io::pipe().unwrap();
    let body = move |probe: &Probe| {
        // SAFETY: the function has this signature.
        let function = unsafe { library.get::<Function>(b"read_in_catch") }?;
        let thrown = values.fetch_add(1, SeqCst);
        let caught = probe.wait(|| function(reader.as_raw_fd(), thrown));
        if caught == -1 {
            return Err(io::Error::last_os_error().into());
        }
        assert_eq!(caught, thrown);
        Ok(())
    };
    Scene::new(body, move || writer.write_all(&vec![0; waits]).unwrap())
}
