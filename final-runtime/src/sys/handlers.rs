//! Counts the frames that would catch a panic.
//!
//! Each function lists its handlers in a table, whose format is that of GCC's `.gcc_except_table`.

use std::ffi::{c_int, c_void};
use std::ops::Range;

type Context = *mut c_void;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(Context, &mut Walk) -> c_int,
        walk: &mut Walk,
    ) -> c_int;
    fn _Unwind_GetCFA(frame: Context) -> usize;
    fn _Unwind_GetIP(frame: Context) -> usize;
    fn _Unwind_GetRegionStart(frame: Context) -> usize;
    fn _Unwind_GetLanguageSpecificData(frame: Context) -> *const u8;
}

#[repr(C)]
struct Walk {
    bottom: usize,
    top: usize,
    count: usize,
}

/// How many of the caller's frames would catch a panic, among those on `stack`.
pub(crate) fn count(stack: Range<usize>) -> usize {
    const GO_ON: c_int = 0;
    const STOP: c_int = 5;

    extern "C" fn visit(frame: Context, walk: &mut Walk) -> c_int {
        // SAFETY: the unwinder has given the frame, and the table is that of the frame's function.
        unsafe {
            if !(walk.bottom..walk.top).contains(&_Unwind_GetCFA(frame)) {
                return STOP;
            }
            let table = _Unwind_GetLanguageSpecificData(frame);
            // The return address is just after the call.
            let call = _Unwind_GetIP(frame).wrapping_sub(_Unwind_GetRegionStart(frame) + 1);
            walk.count += usize::from(!table.is_null() && Table(table).catches_at(call));
        }
        GO_ON
    }

    let mut walk = Walk {
        bottom: stack.start,
        top: stack.end,
        count: 0,
    };
    // SAFETY: `visit` has the signature that the unwinder expects.
    unsafe { _Unwind_Backtrace(visit, &mut walk) };
    walk.count
}

/// A place in a function's table of handlers.
struct Table(*const u8);

impl Table {
    const OMITTED: u8 = 0xff;
    const ULEB128: u8 = 0x01;

    /// Whether the call at this offset in the function has a handler that catches. A table in an
    /// encoding that compilers do not use on these processors counts as one.
    ///
    /// # Safety
    /// This is the start of a table.
    unsafe fn catches_at(mut self, call: usize) -> bool {
        // SAFETY: each read follows the table's format, and so stays inside it.
        unsafe {
            if self.byte() != Self::OMITTED {
                return true;
            }
            if self.byte() != Self::OMITTED {
                let _offset_of_types = self.number();
            }
            if self.byte() != Self::ULEB128 {
                return true;
            }
            let len = self.number();
            let actions = self.0.add(len);
            while self.0 < actions {
                let [start, len, _landing_pad, action] = [(); 4].map(|()| self.number());
                if (start..start + len).contains(&call) {
                    return action != 0 && Self(actions.add(action - 1)).has_catch();
                }
            }
        }
        false
    }

    /// Follows a chain of actions. Each has a type, which is positive for a catch, and the distance to
    /// the next.
    ///
    /// # Safety
    /// This is the start of an action.
    unsafe fn has_catch(mut self) -> bool {
        // SAFETY: as in `catches_at`.
        unsafe {
            while self.signed_number() <= 0 {
                let from = self.0;
                match self.signed_number() {
                    0 => return false,
                    distance => self.0 = from.offset(distance),
                }
            }
        }
        true
    }

    /// # Safety
    /// The table has a byte here.
    unsafe fn byte(&mut self) -> u8 {
        // SAFETY: the caller says so.
        unsafe {
            self.0 = self.0.add(1);
            self.0.sub(1).read()
        }
    }

    /// # Safety
    /// The table has a number in LEB128 here.
    unsafe fn number(&mut self) -> usize {
        let (mut number, mut shift) = (0, 0);
        loop {
            // SAFETY: the number goes on until a byte has its top bit clear.
            let byte = unsafe { self.byte() };
            number |= usize::from(byte & 0x7f) << shift;
            shift += 7;
            if byte & 0x80 == 0 {
                return number;
            }
        }
    }

    /// # Safety
    /// As for `number`.
    unsafe fn signed_number(&mut self) -> isize {
        let start = self.0.addr();
        // SAFETY: the caller's promise is the callee's requirement.
        let number = unsafe { self.number() };
        let unused_bits = usize::BITS as usize - 7 * (self.0.addr() - start);
        ((number << unused_bits) as isize) >> unused_bits
    }
}
