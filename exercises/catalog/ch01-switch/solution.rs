//! A stack switch that keeps the registers in a record, and carries a word.

pub use machine::{Context, switch};

/// The first function on a new stack. It has no caller, so it must never return.
pub type Entry = unsafe extern "C" fn(message: usize) -> !;

#[cfg(target_arch = "x86_64")]
mod machine {
    use super::Entry;

    /// The registers that a call must preserve. Each takes 8 bytes.
    #[derive(Default)]
    #[repr(C)]
    pub struct Context {
        /// At byte 0. It points to the address at which to go on.
        rsp: usize,
        /// From byte 8: `rbx`, `rbp`, `r12`, `r13`, `r14`, `r15`.
        saved: [usize; 6],
    }

    impl Context {
        /// A context that, when switched to, calls `entry` on the stack below `top`.
        ///
        /// # Safety
        ///
        /// `top` must be 16-byte aligned, with enough writable memory below it.
        pub unsafe fn new(top: *mut u8, entry: Entry) -> Self {
            // HOLE: forge what a switch would have left, on the stack and in the record
            // `ret` pops the first word. The second is where `entry` expects its own
            // return address, and leaves the stack aligned as after a `call`.
            let frame = [entry as usize, 0];
            let rsp = top.cast::<[usize; 2]>().wrapping_sub(1);
            // SAFETY: the caller promises aligned, writable room below `top`.
            unsafe { rsp.write(frame) };
            Self {
                rsp: rsp as usize,
                saved: [0; 6],
            }
            // END
        }
    }

    /// Saves this side in `save`, continues `load`, and gives it `message`.
    ///
    /// # Safety
    ///
    /// `save` must be writable. `load` must be new or saved by a switch, be
    /// continued only once, and have its stack as it was left.
    #[unsafe(naked)]
    pub unsafe extern "C" fn switch(
        save: *mut Context,
        load: *const Context,
        message: usize,
    ) -> usize {
        std::arch::naked_asm!(
            // HOLE: replace these two lines with the switch
            "mov [rdi], rsp",
            "mov [rdi + 8], rbx",
            "mov [rdi + 16], rbp",
            "mov [rdi + 24], r12",
            "mov [rdi + 32], r13",
            "mov [rdi + 40], r14",
            "mov [rdi + 48], r15",
            "mov rsp, [rsi]",
            "mov rbx, [rsi + 8]",
            "mov rbp, [rsi + 16]",
            "mov r12, [rsi + 24]",
            "mov r13, [rsi + 32]",
            "mov r14, [rsi + 40]",
            "mov r15, [rsi + 48]",
            "mov rax, rdx", // the result, if the other side is in `switch`
            "mov rdi, rdx", // the argument, if it is new
            "ret",
            //| "jmp {unwritten}",
            //| unwritten = sym super::unwritten,
            // END
        )
    }
}

#[cfg(target_arch = "aarch64")]
mod machine {
    use super::Entry;

    /// The registers that a call must preserve. Each takes 8 bytes.
    #[derive(Default)]
    #[repr(C)]
    pub struct Context {
        /// At byte 0.
        sp: usize,
        /// From byte 8: `x19` to `x29`.
        saved: [usize; 11],
        /// At byte 96: the address at which to go on.
        x30: usize,
        /// From byte 104: `d8` to `d15`.
        floats: [u64; 8],
    }

    impl Context {
        /// A context that, when switched to, calls `entry` on the stack below `top`.
        ///
        /// # Safety
        ///
        /// `top` must be 16-byte aligned, with enough writable memory below it.
        pub unsafe fn new(top: *mut u8, entry: Entry) -> Self {
            // HOLE: forge what a switch would have left in the record
            Self {
                sp: top as usize,
                saved: [entry as usize, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
                x30: trampoline as *const () as usize,
                floats: [0; 8],
            }
            // END
        }
    }
    // FAULT

    /// Setting `x30` to `entry` itself would start it too, but as its own caller, and
    /// a backtrace would go round for ever. A null return address ends one.
    #[unsafe(naked)]
    unsafe extern "C" fn trampoline() -> ! {
        std::arch::naked_asm!("mov x30, xzr", "br x19")
    }
    // END

    /// Saves this side in `save`, continues `load`, and gives it `message`.
    ///
    /// # Safety
    ///
    /// `save` must be writable. `load` must be new or saved by a switch, be
    /// continued only once, and have its stack as it was left.
    #[unsafe(naked)]
    pub unsafe extern "C" fn switch(
        save: *mut Context,
        load: *const Context,
        message: usize,
    ) -> usize {
        std::arch::naked_asm!(
            // HOLE: replace these two lines with the switch
            "mov x9, sp",
            "str x9, [x0]",
            "stp x19, x20, [x0, #8]",
            "stp x21, x22, [x0, #24]",
            "stp x23, x24, [x0, #40]",
            "stp x25, x26, [x0, #56]",
            "stp x27, x28, [x0, #72]",
            "stp x29, x30, [x0, #88]",
            "stp d8, d9, [x0, #104]",
            "stp d10, d11, [x0, #120]",
            "stp d12, d13, [x0, #136]",
            "stp d14, d15, [x0, #152]",
            "ldr x9, [x1]",
            "mov sp, x9",
            "ldp x19, x20, [x1, #8]",
            "ldp x21, x22, [x1, #24]",
            "ldp x23, x24, [x1, #40]",
            "ldp x25, x26, [x1, #56]",
            "ldp x27, x28, [x1, #72]",
            "ldp x29, x30, [x1, #88]",
            "ldp d8, d9, [x1, #104]",
            "ldp d10, d11, [x1, #120]",
            "ldp d12, d13, [x1, #136]",
            "ldp d14, d15, [x1, #152]",
            "mov x0, x2", // the result of `switch`, or the argument of `entry`
            "ret",
            //| "b {unwritten}",
            //| unwritten = sym super::unwritten,
            // END
        )
    }
}
// FAULT
//|
//| /// Stands in for the switch until you have written it.
//| extern "C" fn unwritten() -> ! {
//|     todo!("write `switch`")
//| }
// END
