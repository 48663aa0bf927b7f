//! Address space for stacks: mapping it, guarding it and giving it back.

use std::arch::asm;
use std::io;
use std::ops::Range;
use std::ptr;
use std::sync::LazyLock;

use rustix::io::Errno;
use rustix::ioctl::{IntegerSetter, Opcode};
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

use super::{check, fd};

#[inline]
pub(crate) fn page_size() -> usize {
    if cfg!(target_arch = "x86_64") {
        4096
    } else {
        rustix::param::page_size()
    }
}

/// How many mappings the kernel allows a process, where it has such a limit.
pub(crate) fn max_map_count() -> Option<usize> {
    let text = fd::read_file("/proc/sys/vm/max_map_count").ok()?;
    str::from_utf8(&text).ok()?.trim().parse().ok()
}

/// Whether a mapping uses up a limit even while it is untouched: `ulimit -v`, or the kernel's strict
/// accounting.
pub(crate) fn is_address_space_scarce() -> bool {
    static IS_STRICT: LazyLock<bool> = LazyLock::new(|| {
        fd::read_file("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2"))
    });
    getrlimit(Resource::As).current.is_some() || *IS_STRICT
}

/// How much address space one page of a page table covers.
pub(crate) fn page_table_span() -> usize {
    page_size() * (page_size() / size_of::<usize>())
}

/// Private, zeroed address space. A page takes memory when it is first touched.
pub(crate) struct Mapping(Range<usize>);

impl Mapping {
    pub(crate) fn new(len: usize) -> io::Result<Self> {
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: without `MAP_FIXED`, the kernel picks addresses nobody uses.
        let start = unsafe { mm::mmap_anonymous(ptr::null_mut(), len, protection, flags) }?;
        // A huge page would make the first touch of a stack cost 2 MiB. The call
        // fails only on kernels that have no huge pages.
        #[cfg(target_os = "linux")]
        // SAFETY: the range was mapped above, and the advice keeps its contents.
        let _ = unsafe { mm::madvise(start, len, mm::Advice::LinuxNoHugepage) };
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
        let _ = unsafe { mm::munmap(address(&self.0), self.0.len()) };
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
    Ok(unsafe { mm::mprotect(address(&pages), pages.len(), MprotectFlags::empty()) }?)
}

/// Makes `pages` fault by marking their page-table entries, which leaves the
/// mapping whole. Needs Linux 6.13.
///
/// # Safety
/// As for [`protect`].
pub(crate) unsafe fn install_guard_region(pages: Range<usize>) -> io::Result<()> {
    // rustix's `Advice` does not have this value.
    const MADV_GUARD_INSTALL: libc::c_int = 102;
    if !cfg!(target_os = "linux") {
        return Err(io::ErrorKind::Unsupported.into());
    }
    // SAFETY: the caller promises that nothing needs these pages.
    check(unsafe { libc::madvise(address(&pages), pages.len(), MADV_GUARD_INSTALL) }).map(drop)
}

/// Undoes [`install_guard_region`], whose marks keep their page table from being freed.
///
/// # Safety
/// `pages` lies in a live [`Mapping`], and nothing counts on their faulting.
pub(crate) unsafe fn remove_guard_region(pages: Range<usize>) {
    const MADV_GUARD_REMOVE: libc::c_int = 103;
    // SAFETY: the caller's promise is all that the call needs. If it fails, the marks stay.
    unsafe { libc::madvise(address(&pages), pages.len(), MADV_GUARD_REMOVE) };
}

/// Whether the kernel refuses to read the byte at `address`.
pub(crate) fn faults(address: usize) -> io::Result<bool> {
    // rustix's `write` takes a slice, which must not refer to a guard page. `FIONBIO`
    // reads an `int` through a raw pointer, and an aligned `int` lies within one page.
    type SetNonblocking = IntegerSetter<{ libc::FIONBIO as Opcode }>;
    let aligned = ptr::with_exposed_provenance_mut(address - address % size_of::<libc::c_int>());
    let (_reader, writer) = fd::pipe()?;
    // SAFETY: the request only reads through the pointer and changes only this pipe. The
    // kernel checks the address, and reports a bad one as `EFAULT`.
    let result = unsafe { rustix::ioctl::ioctl(&writer, SetNonblocking::new_pointer(aligned)) };
    Ok(result == Err(Errno::FAULT))
}

/// Gives the memory behind `pages` back. They stay mapped and usable. Returns whether they now
/// read as zeroes, which they do not on macOS, or if the memory is locked.
///
/// # Safety
/// `pages` lies in a live [`Mapping`], and nothing needs its contents.
pub(crate) unsafe fn discard(pages: Range<usize>) -> bool {
    // SAFETY: the caller promises that the contents are dead.
    unsafe {
        #[cfg(target_os = "linux")]
        return mm::madvise(address(&pages), pages.len(), mm::Advice::LinuxDontNeed).is_ok();
        // rustix has `MADV_FREE` only on Linux.
        #[cfg(not(target_os = "linux"))]
        libc::madvise(address(&pages), pages.len(), libc::MADV_FREE);
    }
    #[cfg(not(target_os = "linux"))]
    false
}

/// Asks `malloc` to give back its free pages. By itself glibc's gives back only the end of a heap.
pub(crate) fn trim_heap() {
    // SAFETY: the call takes no pointer.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0)
    };
}

/// Starts to bring the cache line at `address` to this core.
#[inline]
pub(crate) fn prefetch(address: usize) {
    // SAFETY: the instruction is only a hint, and does not fault at any address.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("prefetcht0 [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bytes_of_a_guard_fault() {
        for make_guard in [protect, install_guard_region] {
            let mapping = Mapping::new(3 * page_size()).unwrap();
            let guard = mapping.range().start + page_size()..mapping.range().end - page_size();
            // SAFETY: the page lies in the mapping, which only this test uses.
            if unsafe { make_guard(guard.clone()) }.is_err() {
                // The OS has no guard regions.
                continue;
            }
            let edges = [guard.start - 1, guard.start, guard.end - 1, guard.end];
            let faulted = edges.map(|address| faults(address).unwrap());
            assert_eq!(faulted, [false, true, true, false]);
            // qemu-user accepts a guard region and does not install it.
            if cfg!(qemu) {
                break;
            }
        }
    }
}
