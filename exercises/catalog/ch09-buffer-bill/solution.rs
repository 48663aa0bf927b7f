//! Scratch buffers for requests.

// FAULT
use ch09_context::{Condvar, Mutex};
//| use ch09_context::ThreadLocal;
// END

/// Lends out buffers, which are costly to make.
pub struct Scratch {
    limit: usize,
    make: Box<dyn Fn() -> Vec<u8> + Send + Sync>,
    // FAULT
    shelf: Mutex<Shelf>,
    returned: Condvar,
    // END
}
// FAULT

#[derive(Default)]
struct Shelf {
    free: Vec<Vec<u8>>,
    lent: usize,
}

/// Gives the buffer back, however the borrower ends.
struct Loan<'a>(&'a Scratch, Vec<u8>);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut shelf = self.0.shelf.lock();
        shelf.free.push(std::mem::take(&mut self.1));
        shelf.lent -= 1;
        self.0.returned.notify_one();
    }
}
// END

impl Scratch {
    /// Will call `make` at most `limit` times.
    pub fn new(limit: usize, make: impl Fn() -> Vec<u8> + Send + Sync + 'static) -> Self {
        let make = Box::new(make);
        // FAULT
        let (shelf, returned) = Default::default();
        Self {
            limit,
            make,
            shelf,
            returned,
        }
        //| Self { limit, make }
        // END
    }

    /// Lends `action` an empty buffer.
    pub fn with<R>(&self, action: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        // FAULT
        let all_lent = |shelf: &mut Shelf| shelf.lent == self.limit;
        let mut shelf = self.returned.wait_while(self.shelf.lock(), all_lent);
        shelf.lent += 1;
        let free = shelf.free.pop();
        drop(shelf);

        let mut loan = Loan(self, free.unwrap_or_else(&self.make));
        loan.1.clear();
        action(&mut loan.1)
        //| // One for each thread, and there are only `limit` threads.
        //| static BUFFER: ThreadLocal<Option<Vec<u8>>> = ThreadLocal::new(|| None);
        //| BUFFER.with(|buffer| {
        //|     let buffer = buffer.get_or_insert_with(&self.make);
        //|     buffer.clear();
        //|     action(buffer)
        //| })
        // END
    }
}
