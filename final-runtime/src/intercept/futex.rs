//! `syscall(SYS_futex)`, on which std and nearly every crate build their locks, channels and parks.
//!
//! A virtual thread waits in a [table](super::futex_table), and any other thread in the kernel. A
//! wake serves both, whoever makes it. Only private futexes are in the table: a shared one can be
//! woken by another process.

use std::ffi::{c_int, c_long};
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::{io, ptr};

use crossbeam_utils::CachePadded;
use libc::{
    FUTEX_CLOCK_REALTIME, FUTEX_CMP_REQUEUE, FUTEX_PRIVATE_FLAG, FUTEX_REQUEUE, FUTEX_WAIT,
    FUTEX_WAIT_BITSET, FUTEX_WAKE, FUTEX_WAKE_BITSET, FUTEX_WAKE_OP,
};
use rustc_hash::FxBuildHasher;

use super::futex_table::{Bucket, Outcome, Waiter};
use super::{check, clock, interpose, static_guards, time_until, to_duration, to_status};
use crate::rt::park::{PrivateStack, Wait, needs_runtime_as_park, pause_as_park, unless_unparked};
use crate::rt::scheduler;
use crate::rt::task::{Blocker, BlockerKind};
use crate::sys::per_process::PerProcess;
use crate::sys::{Doorbell, spawn_named};
use crate::util::critical::{self, Critical};
use crate::util::on_first_use::OnFirstUse;

const BUCKETS: usize = 512;
const ANY_BIT: u32 = u32::MAX;
#[cfg(target_arch = "x86_64")]
const WAKE_PRIVATE: c_int = FUTEX_WAKE | FUTEX_PRIVATE_FLAG;

/// It is made when a virtual thread first waits. Until then, every call goes to the kernel.
static TABLE: PerProcess<Table> = PerProcess::new();

struct Table {
    slots: Box<[CachePadded<Slot>; BUCKETS]>,
    /// It is rung for a thread that serves deferred wakes.
    doorbell: Doorbell,
    thread: OnFirstUse<()>,
}

#[derive(Default)]
struct Slot {
    bucket: Bucket,
    /// About how many threads wait in the kernel. It is a hint, and orders nothing.
    blocked: AtomicUsize,
}

impl Table {
    fn get_or_start() -> io::Result<&'static Self> {
        // This allocates, and an allocator that waited for its own lock would come here again.
        let _critical = Critical::enter();
        let table = TABLE.get_or_init(|| Self {
            slots: Self::new_slots(),
            doorbell: Doorbell::default(),
            thread: OnFirstUse::new(),
        });
        let serve = move || {
            loop {
                table.doorbell.wait();
                table
                    .slots
                    .iter()
                    .for_each(|slot| slot.bucket.serve_deferred());
            }
        };
        table
            .thread
            .get_or_start(|| spawn_named("vt-futex-waker", serve).map(drop))?;
        Ok(table)
    }

    /// They are made in place, since the caller's stack may be smaller than they are.
    fn new_slots() -> Box<[CachePadded<Slot>; BUCKETS]> {
        let slots: Box<[_]> = (0..BUCKETS).map(|_| CachePadded::default()).collect();
        slots.try_into().ok().expect("there are that many")
    }

    #[inline]
    fn slot(&self, address: usize) -> &Slot {
        &self.slots[FxBuildHasher.hash_one(address) as usize % BUCKETS]
    }

    /// Gives the number that it knows it has woken.
    fn wake_parked(&self, address: usize, count: usize) -> usize {
        let bucket = &self.slot(address).bucket;
        if critical::is_inside() {
            // This is a signal handler, or an allocator that the runtime has called.
            bucket.defer_wake(address);
            self.doorbell.ring();
            0
        } else {
            bucket.wake(address, count)
        }
    }
}

/// The arguments of one call. What the last four mean depends on the operation.
#[derive(Clone, Copy)]
struct Request {
    address: usize,
    operation: c_int,
    value: u32,
    timeout: usize,
    second_address: usize,
    bits: u32,
}

impl Request {
    /// `kernel` makes the call itself, with the given value.
    ///
    /// # Safety
    /// The arguments are right for the operation.
    #[inline]
    unsafe fn make(self, kernel: impl Fn(u32) -> c_long) -> c_long {
        let is_ours = self.operation & FUTEX_PRIVATE_FLAG != 0
            && self.address != 0
            && self.address.is_multiple_of(align_of::<u32>());
        if !is_ours {
            if self.timeout == 0 && static_guards::pause_if_guard(self.operation, self.value) {
                return 0;
            }
            return kernel(self.value);
        }
        match self.operation & !FUTEX_PRIVATE_FLAG {
            operation
                if matches!(
                    operation & !FUTEX_CLOCK_REALTIME,
                    FUTEX_WAIT | FUTEX_WAIT_BITSET
                ) =>
            {
                // SAFETY: the caller's promise is the callee's requirement.
                if let Some(status) = unsafe { self.park(operation) } {
                    return status;
                }
                scheduler::note_pinned_wait(BlockerKind::Futex);
                let blocked = TABLE.get().map(|table| &table.slot(self.address).blocked);
                blocked.inspect(|count| _ = count.fetch_add(1, Relaxed));
                let status = kernel(self.value);
                blocked.inspect(|count| _ = count.fetch_sub(1, Relaxed));
                status
            }
            FUTEX_WAKE => self.wake(table_with_waiters(self.address), kernel),
            FUTEX_WAKE_BITSET if self.bits != 0 => {
                self.wake(table_with_waiters(self.address), kernel)
            }
            operation @ (FUTEX_REQUEUE | FUTEX_CMP_REQUEUE | FUTEX_WAKE_OP) => {
                to_status(|| Ok(check(kernel(self.value))? + self.wake_all(operation)))
            }
            _ => kernel(self.value),
        }
    }

    /// Gives `None` if the call is for the kernel, to wait or to refuse.
    ///
    /// # Safety
    /// As for `make`.
    #[inline(never)]
    unsafe fn park(self, operation: c_int) -> Option<c_long> {
        let private_stack = PrivateStack::of_caller();
        let is_park = needs_runtime_as_park(self.value);
        (clock::can_wait(self.timeout != 0) || is_park || private_stack.is_some()).then_some(())?;
        let clock = match operation {
            FUTEX_WAIT => None,
            FUTEX_WAIT_BITSET if self.bits == ANY_BIT => Some(libc::CLOCK_MONOTONIC),
            _ if operation == FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME && self.bits == ANY_BIT => {
                Some(libc::CLOCK_REALTIME)
            }
            _ => return None,
        };
        // SAFETY: the word is aligned, and the caller keeps it and the timeout valid.
        let (word, timeout) = unsafe {
            (
                AtomicU32::from_ptr(ptr::with_exposed_provenance_mut(self.address)),
                ptr::with_exposed_provenance::<libc::timespec>(self.timeout).as_ref(),
            )
        };
        let timeout = match timeout {
            Some(timeout) => Some(to_duration(timeout)?),
            None => None,
        };
        let Ok(table) = Table::get_or_start() else {
            return is_park.then(pause_as_park).map(|()| 0);
        };
        let bucket = &table.slot(self.address).bucket;
        let waiter = match private_stack {
            Some(_) => Waiter::Compact,
            None => Waiter::Ordinary,
        };
        Some(to_status(|| {
            let timeout = timeout.map(|time| clock.map_or(time, |clock| time_until(clock, time)));
            let wait = |timeout| {
                let wait = Wait::on(Blocker::new(BlockerKind::Futex, self.address as u64));
                let outcome = unless_unparked(self.value, wait.at_most(timeout), |wait| {
                    let is_unchanged = || word.load(Relaxed) == self.value;
                    bucket.wait(self.address, waiter, is_unchanged, wait)
                });
                outcome.unwrap_or(Outcome::Woken)
            };
            match clock::wait_on_futex(word, self.value, timeout, wait) {
                None | Some(Outcome::Woken) => Ok(0),
                Some(Outcome::WordChanged) => {
                    scheduler::spend_budget();
                    Err(io::Error::from_raw_os_error(libc::EAGAIN))
                }
                Some(Outcome::TimedOut) => Err(io::Error::from_raw_os_error(libc::ETIMEDOUT)),
            }
        }))
    }

    #[inline]
    fn wake(self, table: Option<&Table>, kernel: impl Fn(u32) -> c_long) -> c_long {
        match table {
            Some(table) => self.wake_both(table, kernel),
            None => kernel(self.value),
        }
    }

    /// The kernel is left out if the parked waiters are enough.
    fn wake_both(self, table: &Table, kernel: impl Fn(u32) -> c_long) -> c_long {
        let count = wanted(self.value);
        to_status(|| {
            let in_kernel = |count: usize| check(kernel(count as u32)).map(|woken| woken as usize);
            // A parked waiter needs a carrier, and those that wait in the kernel may hold them all.
            // So if there are any, they are woken too, and first.
            let woken = if table.slot(self.address).blocked.load(Relaxed) != 0 {
                in_kernel(count)? + table.wake_parked(self.address, count)
            } else {
                match table.wake_parked(self.address, count) {
                    woken if woken == count => woken,
                    woken => woken + in_kernel(count - woken)?,
                }
            };
            Ok(woken.min(count) as c_long)
        })
    }

    /// The kernel has moved or woken its own waiters. Those in the table are all woken, and find
    /// out for themselves where to wait next.
    fn wake_all(self, operation: c_int) -> c_long {
        let second = (operation == FUTEX_WAKE_OP).then_some(self.second_address);
        let wake = |address| {
            table_with_waiters(address).map_or(0, |it| it.wake_parked(address, usize::MAX))
        };
        (wake(self.address) + second.map_or(0, wake)) as c_long
    }
}

/// The kernel wakes one even if it is asked for fewer.
fn wanted(count: u32) -> usize {
    (count as i32).max(1) as usize
}

/// The table, if threads may be parked at `address`, whose word the caller has changed. A waiter makes
/// the table before its fence in the protocol, so if this finds none, every later waiter sees the
/// change.
#[inline]
fn table_with_waiters(address: usize) -> Option<&'static Table> {
    super::new_socket::note_sharing();
    let table = TABLE.get().or_else(|| {
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        TABLE.get()
    });
    table.filter(|table| table.slot(address).bucket.may_have_waiters())
}

/// The usual wake, of a private futex. If no thread seems to be parked there, the kernel goes first.
///
/// The kernel has to order the caller's change of the word before its own look for waiters, and on
/// x86-64 every way to do that is a full fence. So the system call serves as the protocol's fence.
///
/// # Safety
/// `real` is libc's `syscall`.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
unsafe extern "C-unwind" fn wake_private(real: Syscall, address: usize, count: u32) -> c_long {
    super::new_socket::note_sharing();
    // SAFETY: the caller's promise is the callees' requirement.
    unsafe {
        match TABLE.get().map(|table| &table.slot(address).bucket) {
            Some(bucket) if bucket.counts_waiters() => wake_in_full(real, address, count),
            Some(bucket) => wake_kernel_first(real, address, count, || bucket.counts_waiters()),
            None => wake_kernel_first(real, address, count, || TABLE.get().is_some()),
        }
    }
}

/// A jump after a system call is often mispredicted. As a function of its own, this needs none.
///
/// # Safety
/// `real` is libc's `syscall`.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
unsafe fn wake_kernel_first(
    real: Syscall,
    address: usize,
    count: u32,
    may_have_latecomers: impl FnOnce() -> bool,
) -> c_long {
    match crate::sys::futex::wake_private(address, count) {
        Some(woken) if may_have_latecomers() => wake_latecomers(address, count, woken),
        Some(woken) => woken as c_long,
        // SAFETY: the caller's promise is the callee's requirement.
        None => unsafe { wake_in_full(real, address, count) },
    }
}

/// Completes a wake of which the kernel has served `woken`. Gives the whole number.
#[cfg(target_arch = "x86_64")]
#[cold]
fn wake_latecomers(address: usize, count: u32, woken: usize) -> c_long {
    let left = wanted(count).saturating_sub(woken);
    let more = || TABLE.get().map_or(0, |it| it.wake_parked(address, left));
    to_status(|| Ok((woken + more()) as c_long))
}

/// Serves parked waiters first, and reports errors.
///
/// # Safety
/// `real` is libc's `syscall`.
#[cfg(target_arch = "x86_64")]
#[cold]
#[inline(never)]
unsafe extern "C-unwind" fn wake_in_full(real: Syscall, address: usize, count: u32) -> c_long {
    let (operation, count) = (WAKE_PRIVATE as usize, count as usize);
    // SAFETY: a wake uses no further argument.
    unsafe { futex(real, address, operation, count, 0, 0, 0) }
}

type Syscall =
    unsafe extern "C-unwind" fn(c_long, usize, usize, usize, usize, usize, usize) -> c_long;

/// # Safety
/// As for `syscall` with `SYS_futex`, which `real` is.
#[inline(never)]
unsafe extern "C-unwind" fn futex(
    real: Syscall,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
) -> c_long {
    let request = Request {
        address: a,
        operation: b as c_int,
        value: c as u32,
        timeout: d,
        second_address: e,
        bits: f as u32,
    };
    // SAFETY: the arguments are the caller's. A wake may be for fewer threads.
    unsafe { request.make(|value| real(libc::SYS_futex, a, b, value as usize, d, e, f)) }
}

interpose! {
    /// It is variadic. On both processors its arguments are passed as these fixed ones are, and
    /// reading more than were passed gives values that the kernel ignores.
    ///
    /// Its usual ways end in a jump. After a system call, each further return is mispredicted.
    fn syscall(real, number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
        let is_futex = number == libc::SYS_futex;
        #[cfg(target_arch = "x86_64")]
        if is_futex && b as c_int == WAKE_PRIVATE {
            // SAFETY: the function is libc's.
            return unsafe { wake_private(real, a, c as u32) };
        }
        // SAFETY: the arguments are the caller's.
        unsafe { if is_futex { futex(real, a, b, c, d, e, f) } else { real(number, a, b, c, d, e, f) } }
    }
}
