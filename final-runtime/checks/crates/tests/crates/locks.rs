//! Locks and channels, whose other end is on an OS thread.

use std::sync::{Arc, Mutex};

use crate::peers::hold;
use crate::probe::{Probe, Scene};

pub(crate) fn crossbeam_channel(waits: usize) -> Scene {
    let (sender, receiver) = crossbeam_channel::unbounded();
    let body = move |probe: &Probe| {
        let message = probe.wait(|| {
            crossbeam_channel::select! {
                recv(receiver) -> message => message,
                recv(crossbeam_channel::never()) -> message => message,
            }
        });
        assert_eq!(message?, "hello");
        Ok(())
    };
    let release = move || (0..waits).for_each(|_| sender.send("hello").unwrap());
    Scene::new(body, release)
}

pub(crate) fn crossbeam_utils(waits: usize) -> Scene {
    let group = crossbeam_utils::sync::WaitGroup::new();
    let members = Mutex::new(vec![group.clone(); waits]);
    let body = move |probe: &Probe| {
        let member = members.lock().unwrap().pop().unwrap();
        probe.wait(|| member.wait());
        Ok(())
    };
    Scene::new(body, || drop(group))
}

pub(crate) fn dashmap(_: usize) -> Scene {
    let map = Arc::new(dashmap::DashMap::new());
    let holders_map = map.clone();
    let release = hold(move |until_released| {
        let mut entry = holders_map.entry(1).or_insert("");
        until_released();
        *entry = "hello";
    });
    let body = move |probe: &Probe| {
        assert_eq!(*probe.wait(|| map.get(&1)).unwrap(), "hello");
        Ok(())
    };
    Scene::new(body, release)
}

pub(crate) fn flume(waits: usize) -> Scene {
    let (sender, receiver) = flume::unbounded();
    let body = move |probe: &Probe| {
        assert_eq!(probe.wait(|| receiver.recv())?, "hello");
        Ok(())
    };
    let release = move || (0..waits).for_each(|_| sender.send("hello").unwrap());
    Scene::new(body, release)
}

pub(crate) fn once_cell(_: usize) -> Scene {
    let cell = Arc::new(once_cell::sync::OnceCell::new());
    let holders_cell = cell.clone();
    let release = hold(move |until_released| {
        holders_cell.get_or_init(|| {
            until_released();
            "first"
        });
    });
    let body = move |probe: &Probe| {
        assert_eq!(*probe.wait(|| cell.get_or_init(|| "second")), "first");
        Ok(())
    };
    Scene::new(body, release)
}

pub(crate) fn parking_lot_mutex(_: usize) -> Scene {
    let mutex = Arc::new(parking_lot::Mutex::new(""));
    let holders_mutex = mutex.clone();
    let release = hold(move |until_released| {
        let mut guard = holders_mutex.lock();
        until_released();
        *guard = "hello";
    });
    let body = move |probe: &Probe| {
        assert_eq!(*probe.wait(|| mutex.lock()), "hello");
        Ok(())
    };
    Scene::new(body, release)
}

pub(crate) fn parking_lot_condvar(_: usize) -> Scene {
    let shared = Arc::new((parking_lot::Mutex::new(false), parking_lot::Condvar::new()));
    let notifier = shared.clone();
    let body = move |probe: &Probe| {
        let (ready, changed) = &*shared;
        probe.wait(|| changed.wait_while(&mut ready.lock(), |ready| !*ready));
        Ok(())
    };
    Scene::new(body, move || {
        let (ready, changed) = &*notifier;
        *ready.lock() = true;
        changed.notify_all();
    })
}
