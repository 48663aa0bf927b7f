//! Making the kernel refuse a system call.

use std::ops::RangeInclusive;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_long, c_ulong};

/// Makes a system call fail with `EPERM` on this OS thread, and on those that it starts. Returns
/// false where there is no seccomp.
pub(crate) fn refuse(call: c_long) -> bool {
    refuse_with(call, 0, 0..=u32::MAX)
}

/// As [`refuse`], if the low half of the argument with that index is one of `values`.
pub(crate) fn refuse_with(call: c_long, argument: u32, values: RangeInclusive<u32>) -> bool {
    let step = |code: u32, jt, jf, k| libc::sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let mut steps = [
        // A filter sees the call's number at byte 0, and its arguments from byte 16.
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
        step(BPF_JMP | BPF_JEQ, 0, 4, call as u32),
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0, 16 + 8 * argument),
        step(BPF_JMP | BPF_JGE, 0, 2, *values.start()),
        step(BPF_JMP | BPF_JGT, 1, 0, *values.end()),
        step(BPF_RET, 0, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        step(BPF_RET, 0, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let [on, unused, mode] = [1, 0, libc::SECCOMP_MODE_FILTER].map(c_ulong::from);
    // SAFETY: the only pointer is to `filter`, which the kernel copies with its steps.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter) == 0
    }
}
