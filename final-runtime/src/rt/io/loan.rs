//! Lending a call's arguments to the pool.
//!
//! A parked compact thread's frames may be on the heap, with another's in their place.
//! So what it lends from its stack gets a stand-in on the heap for the length of the
//! call. Anything else, and whatever another kind of thread lends, goes as it is.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{IoSlice, IoSliceMut};
use std::mem::{self, ManuallyDrop};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use crate::rt::{task, tls};

/// A borrow that a thread of any kind can hand to another OS thread while it parks.
///
/// # Safety
/// What `lend` passes to `call` leads to nothing on a compact caller's stack.
pub(crate) unsafe trait Loan {
    type Lent<'a>: Send;

    /// What `call` changes in a stand-in is brought back, unless it panics.
    fn lend<R>(self, call: impl FnOnce(Self::Lent<'_>) -> R) -> R;
}

/// Whether `value` may be gone from its address while the caller is parked.
fn may_be_frozen<T: ?Sized>(value: &T) -> bool {
    let address = ptr::from_ref(value).addr();
    task::is_compact() && tls::mounted_stack().is_some_and(|it| it.frames.contains(&address))
}

fn off_stack(bytes: &[u8]) -> Cow<'_, [u8]> {
    match may_be_frozen(bytes) {
        true => Cow::Owned(bytes.to_vec()),
        false => Cow::Borrowed(bytes),
    }
}

/// A buffer to read into, and its stand-in if it needs one.
struct Room<'a> {
    buffer: &'a mut [u8],
    stand_in: Option<Vec<u8>>,
}

impl<'a> Room<'a> {
    fn new(buffer: &'a mut [u8]) -> Self {
        let stand_in = may_be_frozen(buffer).then(|| buffer.to_vec());
        Self { buffer, stand_in }
    }

    fn off_stack(&mut self) -> &mut [u8] {
        self.stand_in.as_deref_mut().unwrap_or(self.buffer)
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        if let Some(stand_in) = &self.stand_in {
            self.buffer.copy_from_slice(stand_in);
        }
    }
}

// SAFETY: there is nothing to lead anywhere.
unsafe impl Loan for () {
    type Lent<'a> = ();

    fn lend<R>(self, call: impl FnOnce(()) -> R) -> R {
        call(())
    }
}

// SAFETY: bytes on the stack are copied.
unsafe impl Loan for &[u8] {
    type Lent<'a> = &'a [u8];

    fn lend<R>(self, call: impl FnOnce(&[u8]) -> R) -> R {
        call(&off_stack(self))
    }
}

// SAFETY: a path is bytes, and those on the stack are copied.
unsafe impl Loan for &Path {
    type Lent<'a> = &'a Path;

    fn lend<R>(self, call: impl FnOnce(&Path) -> R) -> R {
        call(OsStr::from_bytes(&off_stack(self.as_os_str().as_bytes())).as_ref())
    }
}

// SAFETY: a buffer on the stack has a stand-in.
unsafe impl Loan for &mut [u8] {
    type Lent<'a> = &'a mut [u8];

    fn lend<R>(self, call: impl FnOnce(&mut [u8]) -> R) -> R {
        call(Room::new(self).off_stack())
    }
}

// SAFETY: for a compact thread, the list is new, and pieces on the stack are copied.
unsafe impl Loan for &[IoSlice<'_>] {
    type Lent<'a> = &'a [IoSlice<'a>];

    fn lend<R>(self, call: impl FnOnce(Self::Lent<'_>) -> R) -> R {
        if !task::is_compact() {
            return call(self);
        }
        let pieces: Vec<_> = self.iter().map(|piece| off_stack(piece)).collect();
        let list: Vec<_> = pieces.iter().map(|piece| IoSlice::new(piece)).collect();
        call(&list)
    }
}

// SAFETY: for a compact thread, the list is new, and pieces on the stack have stand-ins.
unsafe impl Loan for &mut [IoSliceMut<'_>] {
    type Lent<'a> = &'a mut dyn Scatter;

    fn lend<R>(mut self, call: impl FnOnce(Self::Lent<'_>) -> R) -> R {
        if !task::is_compact() {
            return call(&mut self);
        }
        let mut rooms: Vec<_> = self.iter_mut().map(|piece| Room::new(piece)).collect();
        let pieces = rooms.iter_mut().map(Room::off_stack);
        let mut list: Vec<_> = pieces.map(IoSliceMut::new).collect();
        call(&mut *Box::new(&mut list[..]))
    }
}

/// A list of buffers to read into. This hides the lifetime of its pieces, which a list
/// and its stand-in do not share.
pub(crate) trait Scatter: Send {
    fn read_from(&mut self, file: &File) -> std::io::Result<usize>;
}

impl Scatter for &mut [IoSliceMut<'_>] {
    fn read_from(&mut self, mut file: &File) -> std::io::Result<usize> {
        std::io::Read::read_vectored(&mut file, self)
    }
}

// SAFETY: its bytes are on the heap, and a vector that is not is moved there.
unsafe impl Loan for &mut Vec<u8> {
    type Lent<'a> = &'a mut Vec<u8>;

    fn lend<R>(self, call: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        if !may_be_frozen(self) {
            return call(self);
        }
        let mut moved = Box::new(mem::take(self));
        let result = call(&mut moved);
        *self = *moved;
        result
    }
}

// SAFETY: a file is only its descriptor, and one on the stack has a stand-in.
unsafe impl Loan for &File {
    type Lent<'a> = &'a File;

    fn lend<R>(self, call: impl FnOnce(&File) -> R) -> R {
        if !may_be_frozen(self) {
            return call(self);
        }
        // A duplicate would not do: closing it would drop the process's `fcntl` locks.
        // SAFETY: `self` keeps the descriptor open, and the stand-in never closes it.
        let stand_in = ManuallyDrop::new(unsafe { File::from_raw_fd(self.as_raw_fd()) });
        call(&Box::new(stand_in))
    }
}

// SAFETY: it is a number.
unsafe impl Loan for BorrowedFd<'_> {
    type Lent<'a> = BorrowedFd<'a>;

    fn lend<R>(self, call: impl FnOnce(BorrowedFd<'_>) -> R) -> R {
        call(self)
    }
}

// SAFETY: the value is on the heap, and borrows nothing.
unsafe impl<T: Sync + 'static> Loan for &Box<T> {
    type Lent<'a> = &'a T;

    fn lend<R>(self, call: impl FnOnce(&T) -> R) -> R {
        call(self)
    }
}

// SAFETY: the value is on the heap, and borrows nothing.
unsafe impl<T: Send + 'static> Loan for &mut Box<T> {
    type Lent<'a> = &'a mut T;

    fn lend<R>(self, call: impl FnOnce(&mut T) -> R) -> R {
        call(self)
    }
}
