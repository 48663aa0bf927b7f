//! Probes for the tests. Only assembly can be sure what is in a register.

use std::arch::naked_asm;

use super::exercise::{Context, switch};

/// The registers that a call must preserve.
#[cfg(target_arch = "x86_64")]
pub const REGISTERS: &[&str] = &["rbx", "rbp", "r12", "r13", "r14", "r15"];
/// The registers that a call must preserve.
#[cfg(target_arch = "aarch64")]
pub const REGISTERS: &[&str] = &[
    "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "d8", "d9", "d10",
    "d11", "d12", "d13", "d14", "d15",
];

/// Fills [`REGISTERS`] from `values`, switches, and on coming back stores what
/// they then hold in `values`.
///
/// # Safety
///
/// As for `switch`. `values` must have a word for each register.
#[unsafe(naked)]
pub unsafe extern "C" fn switch_with(save: *mut Context, load: *const Context, values: *mut usize) {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "push rbx",
        "push rbp",
        "push r12",
        "push r13",
        "push r14",
        "push r15",
        "push rdx",
        "mov rbx, [rdx + 0]",
        "mov rbp, [rdx + 8]",
        "mov r12, [rdx + 16]",
        "mov r13, [rdx + 24]",
        "mov r14, [rdx + 32]",
        "mov r15, [rdx + 40]",
        "call {switch}",
        "pop rdx",
        "mov [rdx + 0], rbx",
        "mov [rdx + 8], rbp",
        "mov [rdx + 16], r12",
        "mov [rdx + 24], r13",
        "mov [rdx + 32], r14",
        "mov [rdx + 40], r15",
        "pop r15",
        "pop r14",
        "pop r13",
        "pop r12",
        "pop rbp",
        "pop rbx",
        "ret",
        switch = sym switch,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "sub sp, sp, #176",
        "stp x19, x20, [sp, #0]",
        "stp x21, x22, [sp, #16]",
        "stp x23, x24, [sp, #32]",
        "stp x25, x26, [sp, #48]",
        "stp x27, x28, [sp, #64]",
        "str x29, [sp, #80]",
        "stp d8, d9, [sp, #88]",
        "stp d10, d11, [sp, #104]",
        "stp d12, d13, [sp, #120]",
        "stp d14, d15, [sp, #136]",
        "stp x30, x2, [sp, #152]",
        "ldp x19, x20, [x2, #0]",
        "ldp x21, x22, [x2, #16]",
        "ldp x23, x24, [x2, #32]",
        "ldp x25, x26, [x2, #48]",
        "ldp x27, x28, [x2, #64]",
        "ldr x29, [x2, #80]",
        "ldp d8, d9, [x2, #88]",
        "ldp d10, d11, [x2, #104]",
        "ldp d12, d13, [x2, #120]",
        "ldp d14, d15, [x2, #136]",
        "bl {switch}",
        "ldp x30, x2, [sp, #152]",
        "stp x19, x20, [x2, #0]",
        "stp x21, x22, [x2, #16]",
        "stp x23, x24, [x2, #32]",
        "stp x25, x26, [x2, #48]",
        "stp x27, x28, [x2, #64]",
        "str x29, [x2, #80]",
        "stp d8, d9, [x2, #88]",
        "stp d10, d11, [x2, #104]",
        "stp d12, d13, [x2, #120]",
        "stp d14, d15, [x2, #136]",
        "ldp x19, x20, [sp, #0]",
        "ldp x21, x22, [sp, #16]",
        "ldp x23, x24, [sp, #32]",
        "ldp x25, x26, [sp, #48]",
        "ldp x27, x28, [sp, #64]",
        "ldr x29, [sp, #80]",
        "ldp d8, d9, [sp, #88]",
        "ldp d10, d11, [sp, #104]",
        "ldp d12, d13, [sp, #120]",
        "ldp d14, d15, [sp, #136]",
        "add sp, sp, #176",
        "ret",
        switch = sym switch,
    );
}

/// The stack pointer of the caller, which should be a multiple of 16.
#[unsafe(naked)]
pub extern "C" fn stack_pointer() -> usize {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("lea rax, [rsp + 8]", "ret");
    #[cfg(target_arch = "aarch64")]
    naked_asm!("mov x0, sp", "ret");
}
