use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use final_runtime as vt;
use vt::sync::channel;

use crate::harness::{join_all, ordinary_only, run_on};

static BUFFERS: AtomicUsize = AtomicUsize::new(0);

fn new_buffer() -> RefCell<Vec<u8>> {
    BUFFERS.fetch_add(1, SeqCst);
    RefCell::new(Vec::with_capacity(1 << 20))
}

// ANCHOR: cache
thread_local!(static SCRATCH: RefCell<Vec<u8>> = new_buffer());

fn is_palindrome(text: &[u8]) -> bool {
    vt::on_carrier(|| {
        SCRATCH.with_borrow_mut(|reversed| {
            reversed.clear();
            reversed.extend(text.iter().rev());
            reversed == text
        })
    })
}
// ANCHOR_END: cache

#[test]
fn the_threads_of_a_carrier_share_one_cache() {
    ordinary_only!();
    let answers = run_on(1, || {
        join_all((0..4).map(|_| vt::spawn(|| is_palindrome(b"level"))))
    });
    assert_eq!((answers, BUFFERS.load(SeqCst)), (vec![true; 4], 1));
}

#[test]
fn idle_subscribers() -> std::io::Result<()> {
    // ANCHOR: compact
    let (publish, news) = channel::bounded::<String>(0);
    let mut subscribers = Vec::new();
    for _ in 0..1000 {
        let news = news.clone();
        let listen = move || news.iter().count();
        // SAFETY: it lends nothing from its stack, and parks on no other stack.
        subscribers.push(unsafe { vt::Builder::new().spawn_compact(listen) }?);
    }
    // ANCHOR_END: compact
    publish.send("extra".into()).unwrap();
    drop(publish);
    let read = subscribers.into_iter().map(|thread| thread.join().unwrap());
    assert_eq!(read.sum::<usize>(), 1);
    Ok(())
}

#[test]
fn asking_for_the_kind() {
    // ANCHOR: bound
    use vt::diagnostics::ThreadKind;

    if let ThreadKind::Bound { reason } = vt::metrics().thread_kind {
        eprintln!("each thread is an OS thread, because {reason}");
    }
    // ANCHOR_END: bound
}
