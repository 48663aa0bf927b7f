//! The two kinds of thread that are `unsafe` to start.

use std::io;

use super::{Builder, JoinHandle};
use crate::thread::Kind;

impl Builder {
    /// Starts a thread that may go on on any carrier after each park, as the JDK's do.
    ///
    /// Busy migrating threads spread over the carriers by themselves, and a stuck carrier
    /// does not hold them up. [`current`](crate::current), this crate's locals and scoped
    /// values, cancellation, entered spans and a panic in flight all follow the thread.
    /// Threads that it spawns are residents, unless they too are started this way.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn).
    ///
    /// # Safety
    /// Call a call *parking* if it is one of this crate's blocking calls, or can lead to
    /// one, outside [`pin`](crate::pin). For the whole life of the thread, check that:
    ///
    /// 1. **Nothing that is tied to an OS thread is alive across a parking call.** That is
    ///    any value that is not `Send`, such as an `Rc`, a std lock's guard or a reference
    ///    into a thread-local. This crate's own guards are exempt.
    /// 2. **No function both makes a parking call and uses a thread-local,** itself or in
    ///    code that the compiler can inline into it. The compiler may work out a
    ///    thread-local's address once, and use it on both sides of the park. Move each use
    ///    into an `#[inline(never)]` function that makes no parking call and returns only
    ///    `Send` values, or into `pin`. std uses thread-locals in `HashMap::new`, `print!`,
    ///    `thread::current` and its own system calls, and `tracing` in its macros; so may a
    ///    global allocator that is written in Rust, which then must not be inlined either.
    ///    `catch_unwind` uses one once its closure is over, so the closure may park if the
    ///    call is alone in an `#[inline(never)]` function. This crate's own calls are exempt.
    ///
    /// This keeps both rules:
    ///
    /// ```
    /// use final_runtime as vt;
    /// use std::cell::Cell;
    ///
    /// thread_local!(static VISITS: Cell<u32> = Cell::new(0));
    ///
    /// #[inline(never)]
    /// fn count_a_visit() {
    ///     VISITS.set(VISITS.get() + 1);
    /// }
    ///
    /// let tour = || {
    ///     for _ in 0..100 {
    ///         count_a_visit();
    ///         vt::yield_now();
    ///     }
    /// };
    /// // SAFETY: it holds nothing across the yield, and `count_a_visit` is not inlined.
    /// unsafe { vt::Builder::new().spawn_migrating(tour) }?.join().unwrap();
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// This breaks both, and has undefined behaviour:
    ///
    /// ```no_run
    /// # use final_runtime as vt;
    /// use std::rc::Rc;
    ///
    /// thread_local!(static SHARED: Rc<()> = Rc::new(()));
    ///
    /// let race = || {
    ///     let held = SHARED.with(Rc::clone);
    ///     vt::yield_now();
    ///     drop(held); // On another carrier, racing the first for the count.
    /// };
    /// let _ = unsafe { vt::Builder::new().spawn_migrating(race) };
    /// ```
    #[track_caller]
    pub unsafe fn spawn_migrating<F, T>(mut self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.kind = Kind::Migrating;
        self.spawn(f)
    }

    /// Starts a thread with no stack of its own, which takes a few hundred bytes while it
    /// is parked, as the JDK's do.
    ///
    /// It runs on a stack that it shares with the other compact threads of its carrier.
    /// When another needs that stack, its frames are frozen to the heap, and later thawed
    /// to the same addresses. So a switch costs time in proportion to its depth. It needs
    /// no mapping, and so no guard, of its own. Threads that it spawns are residents,
    /// unless they too are started this way.
    ///
    /// This crate keeps the rules below for you. [`blocking`](crate::blocking) runs its
    /// closure in place, pinned; file calls park, with a copy of any buffer that is on the
    /// stack. Calls that lend the stack to other threads, such as [`scope`](crate::scope),
    /// panic.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn).
    ///
    /// # Safety
    /// Call a call *parking* if it is one of this crate's blocking calls, or can lead to
    /// one, outside [`pin`](crate::pin). For the whole life of the thread, check that:
    ///
    /// 1. **Nothing outside the thread holds the address of one of its locals across a
    ///    parking call.** Safe code gives such an address away only through a call that
    ///    takes a closure or a borrow and promises to be done before it returns:
    ///    `std::thread::scope`, rayon's `join` and `scope`, `scoped-tls`. A future that is
    ///    pinned on the stack may also be linked into another's list. Make no parking call
    ///    inside those, or wrap the whole of them in `pin`.
    /// 2. **It makes no parking call from another library's stack,** such as a generator's
    ///    or one from `stacker`. The runtime aborts if it notices.
    ///
    /// This keeps both rules, since what it shares is on the heap:
    ///
    /// ```
    /// use final_runtime as vt;
    /// use std::sync::Arc;
    ///
    /// let sum = || {
    ///     let numbers = Arc::new([1, 2, 3]);
    ///     vt::spawn(move || numbers.iter().sum::<u32>()).join().unwrap()
    /// };
    /// // SAFETY: no address on its stack leaves the thread.
    /// let thread = unsafe { vt::Builder::new().spawn_compact(sum) }?;
    /// assert_eq!(thread.join().unwrap(), 6);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// This breaks the first, and has undefined behaviour:
    ///
    /// ```no_run
    /// # use final_runtime as vt;
    /// let sum = || {
    ///     let numbers = [1, 2, 3];
    ///     std::thread::scope(|scope| {
    ///         scope.spawn(|| numbers.iter().sum::<u32>());
    ///         vt::yield_now(); // Another thread's frames now lie where `numbers` was.
    ///     });
    /// };
    /// let _ = unsafe { vt::Builder::new().spawn_compact(sum) };
    /// ```
    #[track_caller]
    pub unsafe fn spawn_compact<F, T>(mut self, f: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.kind = Kind::Compact;
        self.spawn(f)
    }
}
