//! Pipes, child processes and file locks.

use std::fs::File;
use std::io::{self, Read, Write};

use crate::probe::{Probe, Scene};

/// Each child runs until its input is closed.
pub(crate) fn duct(_: usize) -> Scene {
    let (reader, writer) = io::pipe().unwrap();
    let body = move |probe: &Probe| {
        let cat = duct::cmd!("cat").stdin_file(reader.try_clone()?);
        assert!(probe.wait(|| cat.run())?.status.success());
        Ok(())
    };
    Scene::new(body, || drop(writer))
}

pub(crate) fn fs4(_: usize) -> Scene {
    let (holder, path) = tempfile::NamedTempFile::new().unwrap().into_parts();
    holder.lock().unwrap();
    let body = move |probe: &Probe| {
        let file = File::open(&path)?;
        // A method call would choose std's method of the same name.
        Ok(probe.wait(|| fs4::FileExt::lock_shared(&file))?)
    };
    Scene::new(body, move || holder.unlock().unwrap())
}

pub(crate) fn os_pipe(waits: usize) -> Scene {
    let (reader, mut writer) = os_pipe::pipe().unwrap();
    let body = move |probe: &Probe| {
        let mut byte = [0];
        assert_eq!(probe.wait(|| (&reader).read(&mut byte))?, 1);
        assert_eq!(&byte, b"!");
        Ok(())
    };
    Scene::new(body, move || writer.write_all(&vec![b'!'; waits]).unwrap())
}

pub(crate) fn polling(_: usize) -> Scene {
    let (reader, mut writer) = io::pipe().unwrap();
    let body = move |probe: &Probe| {
        let (poller, mut events) = (polling::Poller::new()?, polling::Events::new());
        // SAFETY: the pipe outlives the poller, which is dropped at the end of this call.
        unsafe { poller.add(&reader, polling::Event::readable(0))? };
        assert_eq!(probe.wait(|| poller.wait(&mut events, None))?, 1);
        Ok(())
    };
    Scene::new(body, move || writer.write_all(b"!").unwrap())
}
