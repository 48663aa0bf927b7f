//! Chapter 2's demo.

use std::hint::black_box;
use std::process::ExitCode;
use std::rc::Rc;

use ch01_continuations::{Continuation, suspend};
use ch02_freeze_thaw::memory::is_readable;
use ch02_freeze_thaw::{Compact, Guard, RunStack, Stack};
use chapter_support::Output::{Csv, Exact, OnRequest, Varies};
use chapter_support::{nanos_per_call, play, resident_bytes};
use corosensei::stack::DefaultStack;

fn main() -> ExitCode {
    play(&[
        ("run-out", Varies, run_out),
        ("guard", Exact, guard),
        ("overflow", OnRequest, overflow),
        ("pooled", Varies, pooled),
        ("freeze", Exact, freeze),
        ("bytes", Csv, bytes),
        ("switch-cost", Csv, switch_cost),
    ])
}

// ANCHOR: run_out
/// Takes stacks until there are 100,000, or no more.
fn hoard<S>(take: impl Fn() -> std::io::Result<S>) {
    let mut stacks = Vec::with_capacity(100_000);
    let result = (0..100_000).try_for_each(|_| take().map(|stack| stacks.push(stack)));
    let count = stacks.len();
    drop(stacks); // Even printing may need a mapping.
    match result {
        Ok(()) => println!("got all {count} stacks"),
        Err(error) => println!("failed after {count} stacks: {error}"),
    }
}

/// Chapter 1's stacks: one `mmap` and one `mprotect` each.
fn run_out() {
    hoard(|| DefaultStack::new(Stack::SIZE));
}
// ANCHOR_END: run_out

// ANCHOR: pooled
fn pooled() {
    println!("guards on this machine: {:?}", Guard::best());
    hoard(Stack::take);
}
// ANCHOR_END: pooled

// ANCHOR: guard
fn guard() {
    let stack = Stack::take().unwrap();
    for below in [1, Stack::SIZE, Stack::SIZE + 1] {
        let readable = is_readable(stack.top().wrapping_sub(below)).unwrap();
        let found = if readable { "stack" } else { "guard" };
        println!("top - {below:>6}: {found}");
    }
}
// ANCHOR_END: guard

// ANCHOR: descend
/// Calls `at_bottom` from under `depth` frames of at least 256 bytes each.
#[inline(never)]
fn descend(depth: usize, at_bottom: &dyn Fn()) {
    let ballast = black_box([0_u8; 256]);
    if depth == 0 {
        at_bottom()
    } else {
        descend(depth - 1, at_bottom)
    }
    black_box(&ballast);
}
// ANCHOR_END: descend

// ANCHOR: overflow
fn overflow() {
    println!("recursing into the guard; the process will be killed");
    let stack = Stack::take().unwrap();
    Continuation::with_stack(stack, || descend(usize::MAX, &|| ())).resume();
}
// ANCHOR_END: overflow

// ANCHOR: freeze
/// Two compact continuations, each with a reference to a local of its own.
fn freeze() {
    let run_stack = RunStack::new().unwrap();
    let (report, addresses) = std::sync::mpsc::channel();
    let mut pair = [("a", 1), ("b", 2)].map(|(name, value)| {
        let report = report.clone();
        let body = move |link: &ch01_continuations::Link| {
            let local = value;
            let pointer = black_box(&local);
            report.send(std::ptr::from_ref(pointer).addr()).unwrap();
            println!("{name} stores {pointer} and freezes");
            link.suspend();
            println!("{name} thaws and finds {pointer}");
        };
        // SAFETY: only the address leaves the body, as a number.
        unsafe { Compact::new(&run_stack, body) }
    });
    for turn in [0, 1, 0, 1] {
        pair[turn].resume();
    }
    println!("same address: {}", addresses.recv() == addresses.recv());
}
// ANCHOR_END: freeze

// ANCHOR: suspended
/// A continuation on a stack of its own, suspended `depth` calls down.
fn own_stack(depth: usize) -> Continuation<Stack> {
    let body = move || {
        descend(depth, &|| loop {
            suspend()
        })
    };
    let mut continuation = Continuation::with_stack(Stack::take().unwrap(), body);
    continuation.resume();
    continuation
}

/// The same, with its frames on the heap.
fn compact(run_stack: &Rc<RunStack>, depth: usize) -> Compact {
    // SAFETY: the body lends its locals to nobody.
    let mut compact = unsafe {
        Compact::new(run_stack, move |link| {
            descend(depth, &|| loop {
                link.suspend()
            })
        })
    };
    compact.resume();
    compact
}
// ANCHOR_END: suspended

const DEPTHS: [usize; 7] = [0, 2, 4, 8, 16, 32, 64];

// ANCHOR: bytes
fn bytes() {
    fn bytes_each<T>(make: impl Fn() -> T) -> usize {
        const COUNT: usize = 2_000;
        let before = resident_bytes();
        // Leaked, or the next measurement would reuse this one's memory.
        black_box((0..COUNT).map(|_| make()).collect::<Vec<_>>().leak());
        resident_bytes().saturating_sub(before) / COUNT
    }

    let run_stack = RunStack::new().unwrap();
    println!("depth,frame_bytes,own_stack_bytes,compact_bytes");
    for depth in DEPTHS {
        let frames = compact(&run_stack, depth).frozen_bytes();
        let own = bytes_each(|| own_stack(depth));
        let shared = bytes_each(|| compact(&run_stack, depth));
        println!("{depth},{frames},{own},{shared}");
    }
}
// ANCHOR_END: bytes

// ANCHOR: switch_cost
fn switch_cost() {
    let run_stack = RunStack::new().unwrap();
    println!("depth,frame_bytes,own_stack_ns,compact_ns");
    for depth in DEPTHS {
        let (mut own, mut shared) = (own_stack(depth), compact(&run_stack, depth));
        let own_ns = nanos_per_call(20_000, || _ = own.resume());
        let shared_ns = nanos_per_call(20_000, || _ = shared.resume());
        println!("{depth},{},{own_ns:.1},{shared_ns:.1}", shared.frozen_bytes());
    }
}
// ANCHOR_END: switch_cost
