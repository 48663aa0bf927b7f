//! [`on_carrier`] and [`PerCarrier`].

use std::alloc::{GlobalAlloc, Layout};
use std::panic;

use super::pins::Pin;
use super::platform::with_carrier_locals;
use crate::util::panics;

/// Runs `f` on the thread-locals of the caller's carrier, [pinned](crate::pin).
///
/// Each virtual thread has its own `thread_local!` values, so a cache that is kept in one is
/// made again for every thread. Inside `f` there is one for each carrier. The same goes for
/// [`local!`](crate::local) values. On an OS thread or a bound thread, `f` uses the caller's own.
///
/// ```
/// use final_runtime as vt;
/// use std::cell::RefCell;
///
/// thread_local!(static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; 1 << 20]));
///
/// let size = || vt::on_carrier(|| SCRATCH.with_borrow(Vec::len));
/// assert_eq!(vt::spawn(size).join().unwrap(), 1 << 20);
/// ```
///
/// To its thread-locals, `f` is another thread. So it must be `Send`, and so must its result:
///
/// ```compile_fail,E0277
/// thread_local!(static SHARED: std::rc::Rc<()> = Default::default());
/// final_runtime::on_carrier(|| SHARED.with(Clone::clone));
/// ```
///
/// It is another thread to a reentrant lock too. So `println!` in `f` never returns if the caller
/// holds the lock of standard output.
///
/// # Panics
/// With `f`'s panic.
pub fn on_carrier<T: Send>(f: impl FnOnce() -> T + Send) -> T {
    let _pin = Pin::new();
    // std counts panics in a thread-local, so a panic is caught on the side where it began.
    with_carrier_locals(|| panics::catch(f)).unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Makes a global allocator keep its caches for each carrier, and not for each virtual thread.
///
/// mimalloc, jemalloc and their like keep tens or hundreds of KiB for every thread that
/// allocates. This wrapper makes each call as [`on_carrier`] would. The system allocator needs
/// no wrapper.
///
/// An allocator that takes one of std's locks must be wrapped. Otherwise a thread could park inside
/// it, and the runtime allocates in places where a thread must not park.
///
/// ```
/// # use std::alloc::System as MiMalloc;
/// use final_runtime as vt;
///
/// #[global_allocator]
/// static ALLOCATOR: vt::PerCarrier<MiMalloc> = vt::PerCarrier(MiMalloc);
///
/// assert_eq!(vt::spawn(|| vec![7; 100]).join().unwrap().len(), 100);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PerCarrier<A>(pub A);

// SAFETY: each call goes unchanged to `A`, which is an allocator. It is `Sync`, so it may be
// called on any thread's thread-locals, and memory may be freed on another than it came from.
unsafe impl<A: GlobalAlloc + Sync> GlobalAlloc for PerCarrier<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the callee's requirement.
        with_carrier_locals(|| unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        with_carrier_locals(|| unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        with_carrier_locals(|| unsafe { self.0.realloc(memory, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        with_carrier_locals(|| unsafe { self.0.dealloc(memory, layout) });
    }
}
