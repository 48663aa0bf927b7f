//! The calls that C makes under `_FORTIFY_SOURCE` still stop an overflow. They are among the forms
//! in [`calls`](crate::calls), so the other tests show that they park.

use std::ffi::{c_int, c_void};
use std::os::unix::process::ExitStatusExt;
use std::ptr::null_mut;

use crate::harness::{in_process, quiet, run_with};

// `room` is the real size of the buffer.
unsafe extern "C" {
    pub(crate) fn __read_chk(fd: c_int, at: *mut c_void, len: usize, room: usize) -> isize;
    pub(crate) fn __recv_chk(
        fd: c_int,
        at: *mut c_void,
        len: usize,
        room: usize,
        flags: c_int,
    ) -> isize;
    pub(crate) fn __recvfrom_chk(
        fd: c_int,
        at: *mut c_void,
        len: usize,
        room: usize,
        flags: c_int,
        from: *mut libc::sockaddr,
        from_len: *mut libc::socklen_t,
    ) -> isize;
    pub(crate) fn __poll_chk(
        requests: *mut libc::pollfd,
        count: libc::nfds_t,
        millis: c_int,
        room: usize,
    ) -> c_int;
    pub(crate) fn __ppoll_chk(
        requests: *mut libc::pollfd,
        count: libc::nfds_t,
        timeout: *const libc::timespec,
        mask: *const libc::sigset_t,
        room: usize,
    ) -> c_int;
}

/// Without the check, each call would return at once.
macro_rules! abort {
    ($($name:ident: $call:expr,)*) => {$(
        #[test]
        fn $name() {
            let test = || {
                rlimit::Resource::CORE.set(0, 0).unwrap();
                // SAFETY: no call has both a descriptor and a buffer, so none touches memory.
                run_with(quiet(1), || unsafe { $call });
            };
            let exit = in_process(&[], test).said("buffer overflow detected");
            assert_eq!(exit.status.signal(), Some(libc::SIGABRT));
        }
    )*};
}

const TOO_LITTLE_FOR_TWO: usize = 2 * size_of::<libc::pollfd>() - 1;

abort! {
    a_read_beyond_its_buffer_aborts: __read_chk(-1, null_mut(), 9, 8),
    a_recv_beyond_its_buffer_aborts: __recv_chk(-1, null_mut(), 9, 8, 0),
    a_recvfrom_beyond_its_buffer_aborts: __recvfrom_chk(-1, null_mut(), 9, 8, 0, null_mut(), null_mut()),
    a_poll_beyond_its_array_aborts: __poll_chk(null_mut(), 2, 0, TOO_LITTLE_FOR_TWO),
    a_ppoll_beyond_its_array_aborts: __ppoll_chk(null_mut(), 2, null_mut(), null_mut(), TOO_LITTLE_FOR_TWO),
}
