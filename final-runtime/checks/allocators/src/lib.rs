//! What each of this package's programs does. They differ only in their global allocator.
//!
//! | arguments | action |
//! |---|---|
//! | `exchange` | Threads of every kind grow and free each other's blocks. |
//! | `park COUNT` | That many threads allocate and park. It prints the bytes that each adds. |

use std::cell::RefCell;
use std::hint::black_box;
use std::sync::Arc;

use final_runtime as vt;
use vt::sync::{Barrier, channel};

/// They fall in many of an allocator's size classes.
const SIZES: [usize; 8] = [8, 24, 64, 200, 512, 1500, 5000, 70_000];

/// Does what the program's arguments say.
pub fn run() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let runtime = vt::Runtime::builder().parallelism(2).build().unwrap();
    match &arguments[..] {
        [action] if action == "exchange" => (0..10).for_each(|_| runtime.run(exchange)),
        [action, count] if action == "park" => park(&runtime, count.parse().unwrap()),
        _ => panic!("the arguments are `exchange`, or `park` and a number"),
    }
}

/// A block that is filled with one byte, so that another's writes to it show.
struct Block(u8, Vec<u8>);

impl Block {
    fn new(byte: u8, size: usize) -> Self {
        let mut bytes = vec![0; size];
        assert!(*black_box(&bytes) == vec![0; size], "it is not zeroed");
        bytes.fill(byte);
        Self(byte, bytes)
    }

    fn grow(&mut self) {
        self.1.resize(2 * self.1.len(), self.0);
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        assert!(self.1 == vec![self.0; self.1.len()], "it was overwritten");
    }
}

fn exchange() {
    const MAKERS: u8 = 40;
    const TAKERS: usize = 8;
    thread_local!(static KEPT: RefCell<Option<Block>> = const { RefCell::new(None) });

    let (sender, receiver) = channel::bounded(64);
    let start_maker = |byte| {
        let sender = sender.clone();
        let make = move || {
            for size in SIZES {
                sender.send(Block::new(byte, size)).unwrap();
                vt::yield_now();
            }
        };
        if byte % 4 == 0 {
            // SAFETY: no address on its stack leaves the thread.
            unsafe { vt::Builder::new().spawn_compact(make) }.unwrap()
        } else {
            vt::spawn(make)
        }
    };
    let makers: Vec<_> = (1..=MAKERS).map(start_maker).collect();
    drop(sender);

    // Many blocks outlive their makers, and the last of each taker is freed as that thread ends.
    let take = move || {
        let mut taken = 0;
        while let Ok(mut block) = receiver.recv() {
            block.grow();
            KEPT.set(Some(block));
            taken += 1;
        }
        taken
    };
    let on_os_thread = std::thread::spawn(take.clone());
    let takers: Vec<_> = (0..TAKERS).map(|_| vt::spawn(take.clone())).collect();
    for maker in makers {
        maker.join().unwrap();
    }
    let taken: usize = takers.into_iter().map(|it| it.join().unwrap()).sum();
    let taken = taken + vt::blocking(|| on_os_thread.join().unwrap());
    assert_eq!(taken, usize::from(MAKERS) * SIZES.len());
}

fn resident_bytes() -> usize {
    memory_stats::memory_stats().unwrap().physical_mem
}

fn park(runtime: &vt::Runtime, count: usize) {
    let (before, all) = (resident_bytes(), Arc::new(Barrier::new(count + 1)));
    let start = |_| {
        let all = Arc::clone(&all);
        runtime.spawn(move || {
            for size in SIZES {
                drop(Block::new(1, size));
            }
            let _held = Block::new(2, 100);
            all.wait();
            all.wait();
        })
    };
    let threads: Vec<_> = (0..count).map(start).collect();
    all.wait();
    println!("{}", resident_bytes().saturating_sub(before) / count);
    all.wait();
    for thread in threads {
        thread.join().unwrap();
    }
}
