//! [`Block`]: one thread's thread-locals, from its start to its end.
//!
//! Two parts of a block follow the carrier, and are copied in at each mount:
//!
//! - **libc's own segment.** It holds `malloc`'s cache, which only the exit of an OS thread can
//!   free. It is copied out again at each unmount. `errno`, `h_errno` and the locale are in it
//!   too, but stay with the thread.
//! - **The kernel's id of the thread,** which libc passes to system calls.

use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::thread::LocalKey;

use super::control_block;
use super::destructors::Destructors;
use super::identity::Identity;
use super::layout::{Layout, at};
use crate::rt::stack::{Stack, Used};
use crate::rt::tls::pins::Pin;
use crate::rt::tls::{MountedStack, carrier_local};
use crate::sys::{memory, thread_pointer};
use crate::util::critical::{self, Critical};

/// With room to align it.
pub(super) const STATE_SIZE: usize = size_of::<State>().next_multiple_of(16) + 16;

/// What tells users of restartable sequences that the kernel does not update this area.
const RSEQ_CPU_ID_REGISTRATION_FAILED: i32 = -2;

thread_local! {
    /// The state of the block that this is in. It is null in an OS thread's own.
    static OWN: Cell<*const State> = const { Cell::new(ptr::null()) };
    /// The carrier's thread pointer minus this block's. It is zero in an OS thread's own.
    static CARRIER_OFFSET: Cell<isize> = const { Cell::new(0) };
}

carrier_local! {
    /// The block that this OS thread has entered, even while it is back on its own.
    static MOUNTED: *const State = ptr::null();
}

/// What this crate knows about one block. It lies between the block and the frames.
pub(super) struct State {
    stack: Stack,
    /// Whether it is a run stack's, and so serves many compact threads.
    pub(super) is_shared: bool,
    pub(super) destructors: Destructors,
    pub(super) identity: Identity,
}

/// A stack with a block of thread-locals at its top. Dropping it leaks both.
pub(crate) struct Block(NonNull<State>);

// SAFETY: a block belongs to no OS thread between mounts, which is the purpose of this module.
unsafe impl Send for Block {}
// SAFETY: only `enter` reaches the parts that change, and its caller keeps other threads out.
unsafe impl Sync for Block {}

impl Block {
    /// Gives every thread-local its first value. The stack may have had a block before.
    ///
    /// # Panics
    /// If the stack was not made with `layout`'s reserved size.
    pub(crate) fn new(layout: &'static Layout, stack: Stack, is_shared: bool) -> io::Result<Self> {
        let pointer = layout.thread_pointer_in(&stack.reserved());
        let state = pointer - State::distance(layout);
        assert!(
            stack.reserved().contains(&state),
            "the stack has no room for a block"
        );
        // SAFETY: the whole block lies in the reserved area of a stack that this call owns. The
        // self-test has checked that each offset is in the block, and what it means.
        unsafe {
            control_block::init(layout, pointer, stack.is_used());
            if (layout.allocate)(pointer) == 0 {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            Ok(Self::complete(layout, pointer, stack, is_shared))
        }
    }

    /// Makes a new block, for an ordinary thread, of one whose thread has ended.
    pub(crate) fn renew(self) -> io::Result<Self> {
        let layout = Layout::get();
        let Some(template) = layout.template.as_ref().filter(|it| it.is_current()) else {
            return Self::new(layout, self.into_stack(), false);
        };
        let (pointer, stack) = self.take_state();
        // SAFETY: as in `new`. glibc's table for the block is as it was made.
        unsafe {
            control_block::renew(layout, pointer);
            template.fill(pointer);
            Ok(Self::complete(layout, pointer, stack, false))
        }
    }

    /// # Safety
    /// `pointer` is that of the block in `stack`, which has its control block and its first values.
    #[inline]
    unsafe fn complete(
        layout: &'static Layout,
        pointer: usize,
        mut stack: Stack,
        is_shared: bool,
    ) -> Self {
        stack.mark_used();
        // SAFETY: each place is in the reserved area, as `new` has checked.
        unsafe {
            // From glibc 2.41 on, this area is among the segments.
            if let Some(cpu_id) = layout.rseq_cpu_id {
                at::<i32>(pointer, cpu_id).write(RSEQ_CPU_ID_REGISTRATION_FAILED);
            }
            let state = at::<State>(pointer - State::distance(layout), 0);
            state.write(State {
                stack,
                is_shared,
                destructors: Destructors::default(),
                identity: Identity::default(),
            });
            at::<*const State>(pointer, own_pointer_offset()).write(state);
            Self(NonNull::new_unchecked(state))
        }
    }

    #[inline]
    fn state(&self) -> &State {
        // SAFETY: `new` wrote it, and the stack inside it keeps its memory mapped.
        unsafe { self.0.as_ref() }
    }

    /// Starts to fetch what a mount touches.
    #[inline]
    pub(crate) fn prefetch(&self) {
        let (layout, own) = (Layout::get(), self.state().thread_pointer());
        let (segment, ours) = (&layout.libc_segment, offset_of(&CARRIER_OFFSET));
        memory::prefetch(ptr::from_ref(&self.state().identity).addr());
        for offset in [
            0,
            layout.tid,
            ours,
            segment.start,
            segment.start + 64,
            segment.end - 1,
        ] {
            memory::prefetch(own.wrapping_add_signed(offset));
        }
    }

    /// The addresses that frames may use. Both ends are multiples of 16.
    #[inline]
    pub(crate) fn frames(&self) -> Range<usize> {
        self.state().frames()
    }

    /// Calls `f` on this block's thread-locals. A panic in `f` aborts the process.
    ///
    /// # Safety
    /// No other OS thread is inside this block, and the caller is inside none. Nothing that is
    /// not `Send` passes in or out of `f`, unless it belongs with the thread-locals on the
    /// other side.
    #[inline]
    pub(crate) unsafe fn enter<R>(&self, f: impl FnOnce() -> R) -> R {
        // SAFETY: the caller's promise covers both calls.
        unsafe {
            let mounted = self.mount();
            thread_pointer::call(mounted.thread_pointer().0, f)
        }
    }

    /// Does all that [`enter`](Self::enter) does but change the thread pointer.
    ///
    /// # Safety
    /// As for `enter`. Until it drops the result, the caller calls libc only inside the block.
    #[inline]
    pub(crate) unsafe fn mount(&self) -> Mounted<'_> {
        let state = self.state();
        let (layout, own, carrier) = (Layout::get(), state.thread_pointer(), thread_pointer::get());
        MOUNTED.set(state);
        state.identity.restore();
        // SAFETY: both blocks are complete, and only this OS thread uses either.
        unsafe {
            at::<isize>(own, offset_of(&CARRIER_OFFSET)).write(carrier.wrapping_sub(own) as isize);
            at::<libc::pid_t>(own, layout.tid).write(at::<libc::pid_t>(carrier, layout.tid).read());
            copy_libc_segment(layout, carrier, own);
        }
        Mounted(state)
    }

    /// Frees what this crate has in the block, and gives its thread pointer and its stack.
    #[inline]
    fn take_state(self) -> (usize, Stack) {
        let pointer = self.state().thread_pointer();
        // SAFETY: `self` owns the state, and is consumed.
        let state = unsafe { self.0.read() };
        // SAFETY: nobody is inside the block, since `mount` borrows `self`.
        unsafe { control_block::release(Layout::get(), pointer) };
        (pointer, state.stack)
    }

    /// Frees the block. Destructors that have not run never will.
    pub(crate) fn into_stack(self) -> Stack {
        let layout = Layout::get();
        let (pointer, stack) = self.take_state();
        // SAFETY: `new` made glibc's table for the block, and nobody is inside it.
        unsafe { (layout.deallocate)(pointer, false) };
        stack
    }
}

impl Used for Block {
    #[inline]
    fn stack(&self) -> &Stack {
        &self.state().stack
    }

    fn into_stack(self) -> Stack {
        self.into_stack()
    }
}

/// A block that this OS thread has mounted. Dropping this unmounts it.
pub(crate) struct Mounted<'a>(&'a State);

impl Mounted<'_> {
    #[inline]
    pub(crate) fn thread_pointer(&self) -> ThreadPointer {
        ThreadPointer(self.0.thread_pointer())
    }
}

impl Drop for Mounted<'_> {
    #[inline]
    fn drop(&mut self) {
        let state = self.0;
        // SAFETY: as in `mount`. The OS thread is back on its own block, and has no use for the error
        // numbers that it had there.
        unsafe { copy_whole_segment(Layout::get(), state.thread_pointer(), thread_pointer::get()) };
        state.identity.save();
        MOUNTED.set(ptr::null());
    }
}

/// A value of the register through which a thread finds its thread-locals.
#[derive(Clone, Copy)]
pub(crate) struct ThreadPointer(usize);

impl ThreadPointer {
    #[inline]
    pub(crate) fn current() -> Self {
        Self(thread_pointer::get())
    }

    /// That of the calling OS thread's own thread-locals.
    #[inline]
    pub(crate) fn of_carrier() -> Self {
        Self(thread_pointer::get().wrapping_add_signed(carrier_offset()))
    }

    /// # Safety
    /// As for [`thread_pointer::set`].
    #[inline]
    pub(crate) unsafe fn install(self) {
        // SAFETY: the caller's promise is the callee's requirement.
        unsafe { thread_pointer::set(self.0) }
    }
}

/// Where one of this crate's thread-locals is in every block. It is written only through that offset.
/// So its address is exposed, or the compiler could take it for a constant.
#[inline]
fn offset_of<T>(key: &'static LocalKey<Cell<T>>) -> isize {
    let own = key.with(Cell::as_ptr);
    let _ = own.expose_provenance();
    super::layout::offset_of(own)
}

pub(super) fn own_pointer_offset() -> isize {
    offset_of(&OWN)
}

/// Calls `f` with the thread pointer at `to`, and with libc's segment as it is at `from`.
///
/// # Safety
/// `from` is the thread pointer. `to` is that of a complete block that no other OS thread uses.
#[inline]
unsafe fn call_on<R>(layout: &Layout, from: usize, to: usize, f: impl FnOnce() -> R) -> R {
    // SAFETY: the caller's promise covers all three calls.
    unsafe {
        copy_libc_segment(layout, from, to);
        let result = thread_pointer::call(to, f);
        copy_libc_segment(layout, to, from);
        result
    }
}

/// Copies all of it but the two error numbers.
///
/// # Safety
/// Both are the thread pointers of blocks that no other OS thread uses.
#[inline]
unsafe fn copy_libc_segment(layout: &Layout, from: usize, to: usize) {
    let (errno, h_errno) = (
        at::<c_int>(to, layout.errno),
        at::<c_int>(to, layout.h_errno),
    );
    // SAFETY: the segment has both numbers.
    unsafe {
        let kept = (errno.read(), h_errno.read());
        copy_whole_segment(layout, from, to);
        errno.write(kept.0);
        h_errno.write(kept.1);
    }
}

/// # Safety
/// As for [`copy_libc_segment`].
#[inline]
unsafe fn copy_whole_segment(layout: &Layout, from: usize, to: usize) {
    let segment = &layout.libc_segment;
    let (from, to) = (at::<u8>(from, segment.start), at::<u8>(to, segment.start));
    // SAFETY: the segment is in both blocks, which do not overlap.
    unsafe {
        let len = segment.len();
        if (128..=160).contains(&len) {
            to.copy_from_nonoverlapping(from, 128);
            to.add(len - 32)
                .copy_from_nonoverlapping(from.add(len - 32), 32);
        } else {
            to.copy_from_nonoverlapping(from, len)
        }
    }
}

impl State {
    /// How far it lies below the thread pointer.
    #[inline]
    fn distance(layout: &Layout) -> usize {
        (layout.extent.start.unsigned_abs() + size_of::<Self>()).next_multiple_of(16)
    }

    /// This reads nothing from the state. After a long park both it and the block have left the
    /// processor's cache, and so the two can be fetched at once.
    #[inline]
    fn thread_pointer(&self) -> usize {
        ptr::from_ref(self).addr() + Self::distance(Layout::get())
    }

    #[inline]
    pub(super) fn frames(&self) -> Range<usize> {
        self.stack.bounds().start..ptr::from_ref(self).addr()
    }
}

/// Calls `f` with the state of the block that the caller is on, unless it is an OS thread's.
#[inline]
pub(super) fn with_own<R>(f: impl FnOnce(&State) -> R) -> Option<R> {
    // SAFETY: a block's pointer is to its own state, which lasts as long as the block.
    unsafe { OWN.get().as_ref() }.map(f)
}

/// The distance from the caller's thread-locals to those of its OS thread.
#[inline]
pub(in crate::rt::tls) fn carrier_offset() -> isize {
    CARRIER_OFFSET.get()
}

/// Calls `f` on the OS thread's own thread-locals, pinned. A panic in `f` aborts the process.
///
/// To its thread-locals, `f` is another thread. It is private to `tls`, whose callers pass in only
/// what may cross threads: values that are `Send`, and the arguments of C functions and allocators.
#[inline]
pub(in crate::rt::tls) fn with_carrier_locals<R>(f: impl FnOnce() -> R) -> R {
    let Some(own) = with_own(State::thread_pointer) else {
        return f();
    };
    let _pin = Pin::new();
    // A critical section is noted in a thread-local, and it goes on while `f` runs.
    let is_critical = critical::is_inside();
    let f = move || {
        let _critical = is_critical.then(Critical::enter);
        f()
    };
    // SAFETY: the caller is on `own`. The carrier is waiting in `enter`, and the pin keeps it
    // there until `f` has returned.
    unsafe { call_on(Layout::get(), own, ThreadPointer::of_carrier().0, f) }
}

/// Calls `f` with the OS thread's own control block. It copies nothing, so a signal handler may
/// call it at any moment, but `f` must not use libc's segment.
pub(super) fn with_carrier_control_block(f: impl FnOnce()) {
    match with_own(|_| ThreadPointer::of_carrier()) {
        // SAFETY: the carrier is waiting in `enter`, on this OS thread.
        Some(carrier) => unsafe { thread_pointer::call(carrier.0, f) },
        None => f(),
    }
}

/// Whether a mounted thread is running on its carrier's thread-locals for the moment.
#[inline]
pub(crate) fn is_on_carrier() -> bool {
    OWN.get().is_null() && !MOUNTED.get().is_null()
}

/// This is safe to call in a signal handler.
pub(crate) fn mounted_stack() -> Option<MountedStack> {
    // SAFETY: the pointer is set only while `enter` borrows the block.
    let state = unsafe { MOUNTED.get().as_ref() }?;
    let (frames, size) = (state.frames(), state.stack.size());
    Some(MountedStack { frames, size })
}
