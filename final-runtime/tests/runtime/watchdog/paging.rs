//! Any line can wait for memory on a busy machine, so only a long wait is an event.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use final_runtime::diagnostics::Cause;
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

use super::watched;
use crate::harness::*;

/// Gives the address of a page. A read of it waits until the descriptor is closed.
fn withheld_page() -> Option<(usize, OwnedFd)> {
    // These are from `linux/userfaultfd.h`.
    const USER_MODE_ONLY: i32 = 1;
    const API: u32 = 0xC018_AA3F;
    const VERSION: u64 = 0xAA;
    const REGISTER: u32 = 0xC020_AA00;
    const MISSING: u64 = 1;

    let size = rustix::param::page_size();
    // SAFETY: the descriptor and the mapping are new. Each array has the layout of its request.
    unsafe {
        let fd = libc::syscall(libc::SYS_userfaultfd, libc::O_CLOEXEC | USER_MODE_ONLY);
        let fd = (fd >= 0).then(|| OwnedFd::from_raw_fd(fd as i32))?;
        let page = mmap_anonymous(
            std::ptr::null_mut(),
            size,
            ProtFlags::READ,
            MapFlags::PRIVATE,
        );
        let page = page.unwrap().expose_provenance();
        let (mut api, mut range) = ([VERSION, 0, 0], [page as u64, size as u64, MISSING, 0]);
        assert_eq!(libc::ioctl(fd.as_raw_fd(), API as _, &raw mut api), 0);
        assert_eq!(
            libc::ioctl(fd.as_raw_fd(), REGISTER as _, &raw mut range),
            0
        );
        Some((page, fd))
    }
}

#[test]
fn a_wait_for_memory_is_an_event_only_after_a_second() {
    ordinary_only!();
    with_deadline(|| {
        let (Some(brief), Some(long)) = (withheld_page(), withheld_page()) else {
            return say_skipped("this system refuses userfaultfd");
        };
        let (runtime, events) = watched(quiet(1));
        let read = |page| {
            // SAFETY: the page is readable, and is never unmapped.
            runtime.spawn(move || unsafe {
                std::ptr::with_exposed_provenance::<u8>(page).read_volatile()
            })
        };
        let reader = read(brief.0);
        std::thread::sleep(40 * MOMENT);
        drop(brief);
        reader.join().unwrap();

        read(long.0);
        let event = events.recv().unwrap();
        assert_eq!(event.cause, Cause::Memory);
        assert!(event.duration >= Duration::from_secs(1), "{event}");
    });
}
