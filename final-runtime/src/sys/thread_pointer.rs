//! The register through which a thread finds its thread-locals.
//!
//! It is `fs` on x86-64, and `tpidr_el0` on aarch64. The compiler assumes that it never
//! changes within a function, and may compute a thread-local's address at any point. So the
//! only way to change it here is for the length of one call, and both writes are in the same
//! assembly block as that call. No compiled code runs under two values.

use std::arch::asm;
use std::mem::{ManuallyDrop, MaybeUninit};

/// The calling thread's thread pointer.
#[inline]
pub(crate) fn get() -> usize {
    let pointer;
    // SAFETY: on x86-64 the ABI keeps a copy of the pointer in the word that it points to. On
    // aarch64 any code may read the register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags));
    }
    pointer
}

/// How this processor lets a program write its thread pointer.
#[derive(Clone, Copy)]
pub(crate) struct Switch {
    /// Without it, as under valgrind, each write is a system call.
    #[cfg(target_arch = "x86_64")]
    has_fsgsbase: bool,
}

impl Switch {
    pub(crate) fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        const HWCAP2_FSGSBASE: libc::c_ulong = 2;
        Self {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the call takes no pointer.
            has_fsgsbase: unsafe { libc::getauxval(libc::AT_HWCAP2) } & HWCAP2_FSGSBASE != 0,
        }
    }

    /// Calls `f` with the thread pointer at `pointer`. A panic in `f` aborts the process.
    ///
    /// # Safety
    /// `pointer` is that of a complete block of thread-locals, which no other OS thread uses
    /// until `f` returns. `f` returns on the calling OS thread.
    #[inline]
    pub(crate) unsafe fn call<F: FnOnce() -> R, R>(self, pointer: usize, f: F) -> R {
        extern "C" fn run<F: FnOnce() -> R, R>(call: &mut (ManuallyDrop<F>, MaybeUninit<R>)) {
            // SAFETY: the assembly below calls this function once.
            let f = unsafe { ManuallyDrop::take(&mut call.0) };
            call.1.write(f());
        }

        let mut call = (ManuallyDrop::new(f), MaybeUninit::uninit());
        // SAFETY: `run` takes a pointer to `call`, and fills in the result. The caller vouches
        // for `pointer`.
        unsafe {
            self.call_raw(pointer, run::<F, R> as *const (), (&raw mut call).cast());
            call.1.assume_init()
        }
    }

    /// # Safety
    /// As for `call`. `function` is `extern "C"`, and takes `argument`.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    unsafe fn call_raw(self, pointer: usize, function: *const (), argument: *mut ()) {
        const ARCH_SET_FS: usize = 0x1002;
        // SAFETY: the callee preserves `r12` to `r14`, and the old pointer is back in the
        // register before any other code of the caller's runs.
        unsafe {
            if self.has_fsgsbase {
                asm!(
                    "mov r12, fs:0",
                    "wrfsbase rsi",
                    "call rdx",
                    "wrfsbase r12",
                    in("rdi") argument, in("rsi") pointer, in("rdx") function, out("r12") _,
                    clobber_abi("C"),
                );
            } else {
                asm!(
                    "mov r12, fs:0",
                    "mov eax, {arch_prctl}", "mov edi, {set_fs}", "syscall",
                    "mov rdi, r13",
                    "call r14",
                    "mov eax, {arch_prctl}", "mov edi, {set_fs}", "mov rsi, r12", "syscall",
                    arch_prctl = const libc::SYS_arch_prctl, set_fs = const ARCH_SET_FS,
                    in("r13") argument, in("rsi") pointer, in("r14") function, out("r12") _,
                    clobber_abi("C"),
                );
            }
        }
    }

    /// # Safety
    /// As for `call`. `function` is `extern "C"`, and takes `argument`.
    #[cfg(target_arch = "aarch64")]
    #[inline]
    unsafe fn call_raw(self, pointer: usize, function: *const (), argument: *mut ()) {
        // SAFETY: the callee preserves `x20`, and the old pointer is back in the register
        // before any other code of the caller's runs.
        unsafe {
            asm!(
                "mrs x20, tpidr_el0",
                "msr tpidr_el0, x1",
                "blr x2",
                "msr tpidr_el0, x20",
                in("x0") argument, in("x1") pointer, in("x2") function, out("x20") _,
                clobber_abi("C"),
            );
        }
    }
}
