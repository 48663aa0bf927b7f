//! [`prefetch`].

/// Asks the processor to fetch `lines` cache lines from `address` on. It cannot fault.
#[inline(always)]
pub(crate) fn prefetch(address: usize, lines: usize) {
    for address in (0..lines).map(|line| address + line * 64) {
        // SAFETY: a prefetch is a hint, which reads nothing as far as the program can tell.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("prefetcht0 [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
        }
    }
}
