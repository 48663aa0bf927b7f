//! The self-test: it checks what this module assumes of glibc, once, before any thread starts.
//!
//! The checks that only read come first. Then one block is made and entered, on an OS thread of
//! its own. Any doubt means bound threads.

use std::cell::Cell;
use std::hint::black_box;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::block::{Block, own_pointer_offset, with_carrier_locals, with_own};
use super::layout::{Doubt, Layout, at, find_symbol, offset_of};
use super::{identity, interposed, libraries, loader, run_destructors};
use crate::rt::stack::{Guard, MIN_STACK_SIZE, StackPool};
use crate::rt::tls::Support;
use crate::sys::{spawn_named, thread_pointer};
use crate::util::on_first_use::OnFirstUse;

/// # Errors
/// If the OS refuses a thread or memory. The next call then tries again.
pub(crate) fn self_test() -> io::Result<Support> {
    static OUTCOME: OnFirstUse<Support> = OnFirstUse::new();
    let test = || {
        let layout = match check_symbols()
            .and_then(|()| loader::find_loader_lock())
            .and_then(|()| Layout::ask_glibc())
        {
            Ok(layout) => layout,
            Err(doubt) => return Ok(Support::None(doubt)),
        };
        // A new OS thread needs the dynamic linker's lock, so its holder cannot wait for one.
        if loader::holds_loader_lock() {
            return Err(io::ErrorKind::Deadlock.into());
        }
        let outcome = spawn_named("vt-self-test", || test_on_new_thread(layout))?.join();
        outcome.unwrap_or(Ok(Support::None("the self-test panicked")))
    };
    match OUTCOME.get_or_start(test) {
        // This is not remembered, so the next runtime makes the test.
        Err(error) if error.kind() == io::ErrorKind::Deadlock => Ok(Support::None(
            "the runtime was started inside `dlopen` or `dlclose`",
        )),
        outcome => outcome.copied(),
    }
}

fn ensure(holds: bool, doubt: Doubt) -> Result<(), Doubt> {
    holds.then_some(()).ok_or(doubt)
}

fn check_symbols() -> Result<(), Doubt> {
    // SAFETY: the call gives a C string that is never freed.
    let version =
        unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy();
    let minor = version
        .strip_prefix("2.")
        .and_then(|rest| rest.split('.').next()?.parse().ok());
    ensure(minor >= Some(34u32), "glibc is older than 2.34")?;

    let sanitizers = [
        c"__asan_init",
        c"__hwasan_init",
        c"__lsan_init",
        c"__msan_init",
        c"__tsan_init",
    ];
    ensure(
        sanitizers.iter().all(|name| find_symbol(name).is_err()),
        "a sanitizer is loaded",
    )?;
    ensure(
        interposed().all(|symbol| symbol.is_in_effect()) && libraries::hook_is_in_effect(),
        "this crate's definitions of libc's thread functions are not the ones in use, as happens \
         in a shared library",
    )
}

fn test_on_new_thread(mut layout: Layout) -> io::Result<Support> {
    if let Err(doubt) = layout
        .measure_control_block()
        .and_then(|()| check_own_block(&layout))
    {
        return Ok(Support::None(doubt));
    }
    let layout = layout.leak();
    let stacks = StackPool::new(MIN_STACK_SIZE, layout.reserved_size(), Guard::Protect);
    let block = Block::new(layout, stacks.take(MIN_STACK_SIZE)?, false)?;
    let outside = Observed::now();
    PROBE.set(0);
    // SAFETY: the block is new, this OS thread is inside none, and only numbers pass.
    let outcome = unsafe { block.enter(|| check_from_inside(&outside)) };
    drop(block.into_stack());

    let outcome = outcome.and_then(|found| identity::forward_setxid_signal().map(|()| found));
    Ok(match outcome {
        Ok(allocator_is_per_thread) => {
            libraries::start_filling(layout);
            identity::pin_forked_children();
            Support::Blocks {
                layout,
                allocator_is_per_thread,
            }
        }
        Err(doubt) => Support::None(doubt),
    })
}

/// Compares the layout with the block that glibc made for the calling OS thread.
fn check_own_block(layout: &Layout) -> Result<(), Doubt> {
    let pointer = thread_pointer::get();
    // SAFETY: `measure_control_block` has checked that both offsets are in the control block.
    let (tid, next) = unsafe {
        (
            at::<libc::pid_t>(pointer, layout.tid).read(),
            at::<usize>(pointer, layout.list_node).read_volatile(),
        )
    };
    ensure(
        tid == rustix::thread::gettid().as_raw_nonzero().get(),
        "a thread's id is not where glibc says",
    )?;
    ensure(next != 0, "a thread's list node is not where glibc says")?;
    let has_robust_list = layout
        .self_pointers
        .iter()
        .any(|(offset, target)| offset == target && *offset != 0);
    ensure(
        has_robust_list,
        "a control block has no list of robust mutexes",
    )?;
    ensure(
        offset_of(Observed::now().errno as *const u8) == layout.errno,
        "`errno` moves between threads",
    )?;
    let own_segment = layout.libraries.segment_with(own_pointer_offset());
    ensure(
        own_segment.is_some(),
        "this crate's thread-locals are not in a static segment",
    )?;

    #[cfg(target_arch = "x86_64")]
    {
        const SHADOW_STACK: u32 = 2;
        let points_to_itself = |offset| layout.self_pointers.contains(&(offset, 0));
        ensure(
            points_to_itself(0) && points_to_itself(0x10),
            "a control block has an unknown header",
        )?;
        // SAFETY: the ABI keeps the CET features there.
        let features = unsafe { at::<u32>(pointer, 0x48).read() };
        ensure(
            features & SHADOW_STACK == 0,
            "the processor's shadow stack is on",
        )?;
    }
    Ok(())
}

const FIRST_VALUE: u8 = 0x5A;
static WAS_DROPPED: AtomicBool = AtomicBool::new(false);

struct NoteDrop;

impl Drop for NoteDrop {
    fn drop(&mut self) {
        WAS_DROPPED.store(true, Relaxed);
    }
}

thread_local! {
    static PROBE: Cell<u8> = const { Cell::new(FIRST_VALUE) };
    static WITH_DESTRUCTOR: NoteDrop = const { NoteDrop };
}

/// What tells one thread from another.
#[derive(PartialEq)]
struct Observed {
    errno: usize,
    pthread: libc::pthread_t,
}

impl Observed {
    fn now() -> Self {
        // SAFETY: neither call takes an argument.
        let (errno, pthread) = unsafe { (libc::__errno_location().addr(), libc::pthread_self()) };
        Self { errno, pthread }
    }
}

/// Returns whether the global allocator keeps state for each thread.
fn check_from_inside(outside: &Observed) -> Result<bool, Doubt> {
    let inside = Observed::now();
    let is_apart = inside.errno != outside.errno && inside.pthread != outside.pthread;
    ensure(
        is_apart && with_own(|_| ()).is_some(),
        "the thread pointer cannot be changed",
    )?;
    ensure(
        PROBE.get() == FIRST_VALUE,
        "a new block lacks its first values",
    )?;
    let on_carrier = with_carrier_locals(|| (Observed::now(), PROBE.get()));
    ensure(
        on_carrier.0 == *outside && on_carrier.1 == 0,
        "a thread cannot reach its carrier's block",
    )?;

    let allocator_is_per_thread = allocator_registers_a_destructor();
    WITH_DESTRUCTOR.with(|_| ());
    run_destructors();
    ensure(
        WAS_DROPPED.load(Relaxed),
        "std does not register destructors with `__cxa_thread_atexit_impl`",
    )?;
    Ok(allocator_is_per_thread)
}

/// An allocator with a cache for each thread frees it when the thread ends, so its first call
/// registers a destructor or sets a key. One that only counts in a thread-local does neither.
fn allocator_registers_a_destructor() -> bool {
    drop(black_box(Box::new(0u8)));
    with_own(|own| own.destructors.is_used()) == Some(true)
}
