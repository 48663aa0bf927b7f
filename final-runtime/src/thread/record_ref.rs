//! A counted pointer to a thread's record, with its task in the same allocation.

use std::alloc::Layout;
use std::ops::Deref;
use std::ptr::NonNull;

use super::record::{Birth, Record, Task};
use super::recycling;
use crate::sys::prefetch;

#[repr(C)]
struct Allocation<T> {
    header: Header,
    task: T,
}

#[repr(C)]
struct Header {
    kind_of_task: &'static KindOfTask,
    record: Record,
}

/// What a pointer to the header has forgotten about the rest.
struct KindOfTask {
    find: fn(NonNull<Header>) -> *const dyn Task,
    destroy: unsafe fn(NonNull<Header>),
}

impl<T: Task> Allocation<T> {
    const KIND: &'static KindOfTask = &KindOfTask {
        find: |header| {
            let task = header
                .as_ptr()
                .wrapping_byte_add(std::mem::offset_of!(Self, task));
            let task: *const (dyn Task + '_) = task.cast::<T>();
            // SAFETY: only the lifetime changes, which `RecordRef::pair`'s caller vouches for.
            unsafe { std::mem::transmute(task) }
        },
        // SAFETY: it is called once, on the allocation that `RecordRef::pair` made.
        destroy: |header| unsafe {
            header.cast::<Self>().drop_in_place();
            recycling::free(header.cast(), Layout::new::<Self>());
        },
    };
}

#[derive(PartialEq, Eq)]
pub(crate) struct RecordRef(NonNull<Header>);

// SAFETY: like an `Arc`, it shares a `Record` and a `Task` under an atomic count, and both
// are `Send` and `Sync`.
unsafe impl Send for RecordRef {}
// SAFETY: as above.
unsafe impl Sync for RecordRef {}

impl RecordRef {
    /// Two references to a new record, and where its task is.
    ///
    /// # Safety
    /// What `task` borrows is not used, or dropped, once its lifetime is over.
    #[inline(always)]
    pub(crate) unsafe fn pair<T: Task>(birth: Birth, task: T) -> (Self, Self, NonNull<T>) {
        let allocation = recycling::allocate(Layout::new::<Allocation<T>>()).cast();
        let header = Header {
            record: Record::new(birth),
            kind_of_task: Allocation::<T>::KIND,
        };
        // SAFETY: the memory is fresh, and has the layout of what is written.
        let task = unsafe {
            allocation.write(Allocation { header, task });
            NonNull::from(&allocation.as_ref().task)
        };
        (Self(allocation.cast()), Self(allocation.cast()), task)
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: this reference keeps the allocation alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(crate) fn task(&self) -> &dyn Task {
        // SAFETY: as in `header`, and `find` belongs to the task's type.
        unsafe { &*(self.header().kind_of_task.find)(self.0) }
    }

    /// Starts to bring what a switch uses into the cache.
    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch(std::ptr::from_ref(&self.birth.kind).addr(), 3);
    }
}

impl Deref for RecordRef {
    type Target = Record;

    #[inline]
    fn deref(&self) -> &Record {
        &self.header().record
    }
}

impl Clone for RecordRef {
    #[inline]
    fn clone(&self) -> Self {
        self.references.add();
        Self(self.0)
    }
}

impl Drop for RecordRef {
    #[inline]
    fn drop(&mut self) {
        if self.references.remove() {
            // SAFETY: that was the last reference.
            unsafe { (self.header().kind_of_task.destroy)(self.0) };
        }
    }
}
