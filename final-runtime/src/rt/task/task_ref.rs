//! A counted pointer to a thread's header, with its job in the same allocation.

use std::alloc::Layout;
use std::ops::Deref;
use std::ptr::NonNull;

use super::{Header, Job, free_list};

#[repr(C)]
struct Allocation<J> {
    prefix: Prefix,
    job: J,
}

/// The part of an allocation that is the same for every job.
#[repr(C)]
struct Prefix {
    vtable: &'static Vtable,
    header: Header,
}

/// What a pointer to the prefix does not know about the rest.
struct Vtable {
    find_job: fn(NonNull<Prefix>) -> *const dyn Job,
    destroy: unsafe fn(NonNull<Prefix>),
}

impl<J: Job> Allocation<J> {
    const VTABLE: &'static Vtable = &Vtable {
        find_job: |prefix| {
            let job = prefix
                .as_ptr()
                .wrapping_byte_add(std::mem::offset_of!(Self, job));
            let job: *const (dyn Job + '_) = job.cast::<J>();
            // SAFETY: only the lifetime changes, which the caller of `TaskRef::new` vouches for.
            unsafe { std::mem::transmute(job) }
        },
        // SAFETY: it is called once, on the allocation that `TaskRef::new` made.
        destroy: |prefix| unsafe {
            prefix.cast::<Self>().drop_in_place();
            free_list::free(prefix.cast(), Layout::new::<Self>());
        },
    };
}

#[derive(PartialEq, Eq)]
pub(crate) struct TaskRef(NonNull<Prefix>);

// SAFETY: like an `Arc`, it shares a `Header` and a `Job` under an atomic count, and both are
// `Send` and `Sync`.
unsafe impl Send for TaskRef {}
// SAFETY: as above.
unsafe impl Sync for TaskRef {}

impl TaskRef {
    /// The references that a new header begins with, and where its job is.
    ///
    /// # Safety
    /// What `job` borrows is not used, or dropped, once its lifetime is over.
    #[inline]
    pub(crate) unsafe fn new<J: Job>(
        header: Header,
        job: J,
    ) -> ([Self; Header::FIRST_REFERENCES], NonNull<J>) {
        let allocation = free_list::allocate(Layout::new::<Allocation<J>>()).cast();
        let prefix = Prefix {
            vtable: Allocation::<J>::VTABLE,
            header,
        };
        // SAFETY: the memory is fresh, and has the layout of what is written.
        let job = unsafe {
            allocation.write(Allocation { prefix, job });
            NonNull::from(&allocation.as_ref().job)
        };
        (std::array::from_fn(|_| Self(allocation.cast())), job)
    }

    #[inline]
    pub(super) fn as_raw(&self) -> *mut () {
        self.0.as_ptr().cast()
    }

    /// # Safety
    /// `raw` is from [`as_raw`](Self::as_raw), of a reference that is never dropped.
    #[inline]
    pub(super) unsafe fn from_raw(raw: *mut ()) -> Self {
        // SAFETY: `as_raw` never gives null.
        Self(unsafe { NonNull::new_unchecked(raw.cast()) })
    }

    #[inline]
    fn prefix(&self) -> &Prefix {
        // SAFETY: this reference keeps the allocation alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(crate) fn job(&self) -> &dyn Job {
        // SAFETY: as in `prefix`, and `find_job` belongs to the job's type.
        unsafe { &*(self.prefix().vtable.find_job)(self.0) }
    }
}

impl Deref for TaskRef {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        &self.prefix().header
    }
}

impl Clone for TaskRef {
    #[inline]
    fn clone(&self) -> Self {
        self.references.add();
        Self(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        if self.references.remove() {
            // SAFETY: that was the last reference.
            unsafe { (self.prefix().vtable.destroy)(self.0) };
        }
    }
}
