//! Address space for stacks: mapping it, guarding it and giving it back.

use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::ptr;

use super::check;

pub(crate) fn page_size() -> usize {
    // SAFETY: `sysconf` takes no pointer and changes nothing.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// How many mappings the kernel allows a process, where it has such a limit.
pub(crate) fn max_map_count() -> Option<usize> {
    let text = std::fs::read_to_string("/proc/sys/vm/max_map_count").ok()?;
    text.trim().parse().ok()
}

/// Private, zeroed address space. A page takes memory when it is first touched.
pub(crate) struct Mapping(Range<usize>);

impl Mapping {
    pub(crate) fn new(len: usize) -> io::Result<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
        // SAFETY: without `MAP_FIXED`, the kernel picks addresses nobody uses.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // A huge page would make the first touch of a stack cost 2 MiB. The call
        // fails only on kernels that have no huge pages.
        #[cfg(target_os = "linux")]
        // SAFETY: the range was mapped above, and the advice keeps its contents.
        unsafe {
            libc::madvise(start, len, libc::MADV_NOHUGEPAGE)
        };
        let start = start.expose_provenance();
        Ok(Self(start..start + len))
    }

    pub(crate) fn range(&self) -> Range<usize> {
        self.0.clone()
    }

    /// How much of it takes memory now.
    pub(crate) fn resident_bytes(&self) -> usize {
        let mut pages = vec![0u8; self.0.len().div_ceil(page_size())];
        // SAFETY: the range is mapped, and `pages` has a byte for each of its pages.
        unsafe { libc::mincore(address(&self.0), self.0.len(), pages.as_mut_ptr().cast()) };
        pages.iter().filter(|&page| page & 1 != 0).count() * page_size()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this mapping's, and whoever uses an address in it
        // keeps the `Mapping` alive.
        unsafe { libc::munmap(address(&self.0), self.0.len()) };
    }
}

fn address(range: &Range<usize>) -> *mut libc::c_void {
    ptr::with_exposed_provenance_mut(range.start)
}

/// Makes `pages` fault by changing their protection, which splits the mapping.
///
/// # Safety
/// `pages` lies in a live [`Mapping`], and nothing uses it.
pub(crate) unsafe fn protect(pages: Range<usize>) -> io::Result<()> {
    // SAFETY: the caller promises that nothing needs these pages.
    check(unsafe { libc::mprotect(address(&pages), pages.len(), libc::PROT_NONE) }).map(drop)
}

/// Makes `pages` fault by marking their page-table entries, which leaves the
/// mapping whole. Needs Linux 6.13.
///
/// # Safety
/// As for [`protect`].
pub(crate) unsafe fn install_guard_region(pages: Range<usize>) -> io::Result<()> {
    const MADV_GUARD_INSTALL: libc::c_int = 102;
    if !cfg!(target_os = "linux") {
        return Err(io::ErrorKind::Unsupported.into());
    }
    // SAFETY: the caller promises that nothing needs these pages.
    check(unsafe { libc::madvise(address(&pages), pages.len(), MADV_GUARD_INSTALL) }).map(drop)
}

/// Whether the kernel refuses to read the byte at `address`.
pub(crate) fn faults(address: usize) -> io::Result<bool> {
    let (_reader, writer) = io::pipe()?;
    let byte = ptr::with_exposed_provenance(address);
    // SAFETY: the kernel checks the address, and reports a bad one as `EFAULT`.
    let written = unsafe { libc::write(writer.as_raw_fd(), byte, 1) };
    Ok(written == -1 && io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT))
}

/// Gives the memory behind `pages` back. They stay mapped and usable.
///
/// # Safety
/// `pages` lies in a live [`Mapping`], and nothing needs its contents.
pub(crate) unsafe fn discard(pages: Range<usize>) {
    #[cfg(target_os = "linux")]
    let advice = libc::MADV_DONTNEED;
    #[cfg(not(target_os = "linux"))]
    let advice = libc::MADV_FREE;
    // SAFETY: the caller promises that the contents are dead. A refusal, as for
    // locked memory, only leaves the pages where they are.
    unsafe { libc::madvise(address(&pages), pages.len(), advice) };
}
