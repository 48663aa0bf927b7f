//! A stand-in for a C library. It is safe on any number of OS threads.

use std::cell::RefCell;

thread_local! {
    static SCRATCH: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Copies `template`, replacing each `{field}` with what `lookup` says.
pub fn expand(template: &str, lookup: &mut dyn FnMut(&str) -> String) -> String {
    SCRATCH.with_borrow_mut(String::clear);
    for (index, piece) in template.split(['{', '}']).enumerate() {
        let text = if index % 2 == 0 {
            piece.to_owned()
        } else {
            lookup(piece)
        };
        SCRATCH.with_borrow_mut(|scratch| scratch.push_str(&text));
    }
    SCRATCH.with_borrow(String::clone)
}
