//! libc's other name lookups go to the compensator pool, as `getaddrinfo` does. None of these asks
//! a name server: each has a numeric address, or one that is in `/etc/hosts`.

use std::ffi::{CStr, c_char, c_int};
use std::net::{Ipv4Addr, SocketAddr};
use std::{mem, ptr};

use final_runtime as vt;
use libc::{AF_INET, hostent};

use crate::harness::{ordinary_only, run_on};

const LOOPBACK: [u8; 4] = Ipv4Addr::LOCALHOST.octets();

type Found = *mut *mut hostent;

unsafe extern "C" {
    fn gethostbyname_r(
        name: *const c_char,
        entry: *mut hostent,
        buffer: *mut c_char,
        len: usize,
        found: Found,
        error: *mut c_int,
    ) -> c_int;
    fn gethostbyname2_r(
        name: *const c_char,
        family: c_int,
        entry: *mut hostent,
        buffer: *mut c_char,
        len: usize,
        found: Found,
        error: *mut c_int,
    ) -> c_int;
    fn gethostbyaddr_r(
        address: *const u8,
        address_len: libc::socklen_t,
        family: c_int,
        entry: *mut hostent,
        buffer: *mut c_char,
        len: usize,
        found: Found,
        error: *mut c_int,
    ) -> c_int;
}

#[derive(Clone, Copy, Debug)]
enum Lookup {
    Name,
    NameAndFamily,
    Address,
}

impl Lookup {
    /// Gives the first address that it finds with a buffer of `len` bytes, or the call's error.
    fn find(self, len: usize) -> Result<[u8; 4], c_int> {
        let (name, mut buffer) = (c"127.0.0.1".as_ptr(), vec![0; len]);
        let (at, mut found, mut error) = (buffer.as_mut_ptr(), ptr::null_mut(), 0);
        // SAFETY: zero is a value of every field, and each pointer is to something live of the
        // given length. After a success, the entry's list has an address of that family.
        unsafe {
            let mut entry: hostent = mem::zeroed();
            let status = match self {
                Self::Name => gethostbyname_r(name, &mut entry, at, len, &mut found, &mut error),
                Self::NameAndFamily => {
                    gethostbyname2_r(name, AF_INET, &mut entry, at, len, &mut found, &mut error)
                }
                Self::Address => gethostbyaddr_r(
                    LOOPBACK.as_ptr(),
                    4,
                    AF_INET,
                    &mut entry,
                    at,
                    len,
                    &mut found,
                    &mut error,
                ),
            };
            if status != 0 {
                return Err(status);
            }
            assert_eq!((found, entry.h_addrtype), (&raw mut entry, AF_INET));
            Ok(entry.h_addr_list.read().cast::<[u8; 4]>().read())
        }
    }
}

#[test]
fn each_lookup_of_a_host_goes_to_the_pool_and_brings_its_entry_or_its_error_back() {
    ordinary_only!();
    for lookup in [Lookup::Name, Lookup::NameAndFamily, Lookup::Address] {
        run_on(1, move || {
            assert_eq!(lookup.find(4096), Ok(LOOPBACK), "{lookup:?}");
            assert_eq!(vt::metrics().compensators, 1, "{lookup:?}");
            assert_eq!(lookup.find(8), Err(libc::ERANGE), "{lookup:?}");
        });
    }
}

#[test]
fn getnameinfo_goes_to_the_pool_and_brings_its_names_or_its_error_back() {
    ordinary_only!();
    fn names(host_len: u32) -> Result<[String; 2], c_int> {
        let address = socket2::SockAddr::from(SocketAddr::from((LOOPBACK, 8080)));
        let [mut host, mut service] = [[0; 32]; 2];
        let flags = libc::NI_NUMERICHOST | libc::NI_NUMERICSERV;
        let (at, len) = (address.as_ptr().cast(), address.len());
        // SAFETY: each buffer has at least the given length, and a success leaves C strings there.
        unsafe {
            match libc::getnameinfo(
                at,
                len,
                host.as_mut_ptr(),
                host_len,
                service.as_mut_ptr(),
                32,
                flags,
            ) {
                0 => Ok([host, service]
                    .map(|name| CStr::from_ptr(name.as_ptr()).to_string_lossy().into())),
                error => Err(error),
            }
        }
    }
    run_on(1, || {
        assert_eq!(names(32).unwrap(), ["127.0.0.1", "8080"]);
        assert_eq!(vt::metrics().compensators, 1);
        assert_eq!(names(4), Err(libc::EAI_OVERFLOW));
    });
}
