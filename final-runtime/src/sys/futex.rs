//! The one system call that is made in assembly. rustix can be built to call libc's `syscall`, which
//! is the very function that needs this.

use std::arch::asm;

/// Wakes up to `count` OS threads that wait on the private futex at `address`, and gives their
/// number. Gives `None` if the kernel refuses. It leaves `errno` alone.
#[inline(always)]
pub(crate) fn wake_private(address: usize, count: u32) -> Option<usize> {
    let status: isize;
    // SAFETY: the kernel only compares the address, and changes only the registers named.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") libc::SYS_futex => status,
            in("rdi") address,
            in("rsi") libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG,
            in("rdx") count,
            lateout("rcx") _,
            lateout("r11") _,
            options(nostack),
        );
    }
    status.try_into().ok()
}
