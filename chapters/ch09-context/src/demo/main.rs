//! Chapter 9's demo.

use std::cell::Cell;
use std::error::Error;
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use ch09_context as vt;
use chapter_support::Output::{Csv, Exact, Timed, Trace};
use chapter_support::{play, resident_bytes};
use vt::{ScopedValue, ThreadLocal, trace};

fn main() -> ExitCode {
    play(&[
        ("wrong-user", Exact, wrong_user),
        ("right-user", Exact, right_user),
        ("cache", Exact, cache),
        ("cache-memory", Csv, cache_memory),
        ("scoped", Exact, || vt::run(scoped)),
        ("orphan", Timed, || vt::run(orphan)),
        ("siblings", Timed, || vt::run(siblings)),
        ("trace", Trace, || trace::print(|| _ = vt::run(story))),
    ])
}

// ANCHOR: two_requests
/// Two requests each note who their user is, wait a little, and look again.
fn two_requests(set_user: fn(&'static str), user: fn() -> &'static str) {
    vt::run(move || {
        for name in ["alice", "bob"] {
            vt::spawn(move || {
                set_user(name);
                vt::yield_now();
                println!("{name}'s request is billed to {}", user());
            });
        }
    });
}

fn wrong_user() {
    thread_local!(static USER: Cell<&'static str> = const { Cell::new("nobody") });
    two_requests(|name| USER.set(name), || USER.get());
}
// ANCHOR_END: two_requests

// ANCHOR: right_user
fn right_user() {
    static USER: ThreadLocal<&str> = ThreadLocal::new(|| "nobody");
    two_requests(|name| USER.with(|user| *user = name), || USER.with(|user| *user));
}
// ANCHOR_END: right_user

// ANCHOR: caches
static BUFFERS_MADE: AtomicUsize = AtomicUsize::new(0);

fn new_buffer() -> Vec<u8> {
    BUFFERS_MADE.fetch_add(1, SeqCst);
    vec![1; 64 * 1024]
}

/// The habit from thread pools: keep a costly buffer in a thread-local.
fn use_own_buffer() {
    static BUFFER: ThreadLocal<Vec<u8>> = ThreadLocal::new(new_buffer);
    BUFFER.with(|buffer| _ = black_box(buffer));
}

/// The cure: borrow one from a pool, for only as long as it is needed.
fn use_pooled_buffer() {
    static POOL: std::sync::Mutex<Vec<Vec<u8>>> = std::sync::Mutex::new(Vec::new());
    let buffer = POOL.lock().unwrap().pop().unwrap_or_else(new_buffer);
    POOL.lock().unwrap().push(black_box(buffer));
}
// ANCHOR_END: caches

/// Starts `count` threads, and returns when each has used a buffer and parked.
fn crowd(count: usize, use_buffer: fn()) -> Vec<vt::JoinHandle<()>> {
    let request = move || {
        use_buffer();
        vt::park();
    };
    let threads: Vec<_> = (0..count).map(|_| vt::spawn(request)).collect();
    while threads.last().unwrap().thread().state() != vt::state::State::Parked {
        vt::yield_now();
    }
    threads
}

fn cache() {
    for (name, use_buffer) in
        [("per thread", use_own_buffer as fn()), ("pooled", use_pooled_buffer)]
    {
        vt::run(move || {
            crowd(2_000, use_buffer).iter().for_each(|t| t.thread().unpark())
        });
        println!(
            "{name}: buffers made for 2000 threads: {}",
            BUFFERS_MADE.swap(0, SeqCst)
        );
    }
}

fn cache_memory() {
    vt::run(|| {
        // All stay alive to the end, so that no crowd reuses another's memory.
        let mut alive = Vec::new();
        let mut totals = [0; 2];
        println!("threads,per_thread_bytes,pooled_bytes");
        for step in 1..=5 {
            for (total, use_buffer) in
                totals.iter_mut().zip([use_own_buffer, use_pooled_buffer])
            {
                let before = resident_bytes();
                alive.extend(crowd(500, use_buffer));
                *total += resident_bytes().saturating_sub(before);
            }
            println!("{},{},{}", step * 500, totals[0], totals[1]);
        }
        alive.iter().for_each(|handle| handle.thread().unpark());
    });
}

type Failure = Box<dyn Error + Send + Sync>;

// ANCHOR: scoped
static USER: ScopedValue<&str> = ScopedValue::new("user");

fn log(place: &str) {
    println!("{place}: {} = {:?}", USER.name(), USER.get());
}

fn scoped() {
    USER.bind("alice", || {
        log("in the request");
        USER.bind("admin", || log("in an inner binding"));
        let subtask = || {
            log("in a subtask");
            Ok(())
        };
        vt::task_scope(|scope| scope.fork("subtask", subtask).join()).unwrap();
        vt::spawn(|| log("in a plain spawn")).join().unwrap();
    });
    log("afterwards");
}
// ANCHOR_END: scoped

// ANCHOR: services
fn fetch_orders() -> Result<u32, Failure> {
    println!("orders:  started");
    let outcome = vt::try_sleep(Duration::from_secs(1));
    println!("orders:  ended with {outcome:?}");
    outcome?;
    Ok(3)
}

fn fetch_profile() -> Result<String, Failure> {
    println!("profile: failing");
    Err("the profile service is down".into())
}
// ANCHOR_END: services

// ANCHOR: orphan
fn orphan() {
    fn page() -> Result<(String, u32), Failure> {
        let (orders, profile) = (vt::spawn(fetch_orders), vt::spawn(fetch_profile));
        Ok((profile.join().unwrap()?, orders.join().unwrap()?))
    }
    println!("page:    {}", page().unwrap_err());
}
// ANCHOR_END: orphan

// ANCHOR: siblings
fn siblings() {
    fn page() -> Result<(String, u32), Failure> {
        vt::task_scope(|scope| {
            let orders = scope.fork("orders", fetch_orders);
            let profile = scope.fork("profile", fetch_profile);
            Ok((profile.join()?, orders.join()?))
        })
    }
    println!("page:    {}", page().unwrap_err());
}
// ANCHOR_END: siblings

// ANCHOR: story
fn story() -> Result<(), Failure> {
    vt::task_scope(|scope| {
        scope.fork("orders", || Ok(vt::try_sleep(Duration::from_secs(60))?));
        scope.fork::<()>("profile", || {
            vt::sleep(Duration::from_millis(10));
            trace::record("profile", trace::Event::Note, "returns an error");
            Err("down".into())
        });
        Ok(())
    })
}
// ANCHOR_END: story
