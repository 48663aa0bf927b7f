//! A virtual-thread runtime, whole.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock, Mutex};

use ch01_continuations::{Continuation, Status, suspend};
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token};

type Body = Box<dyn FnOnce() + Send>;

// Step 1: carriers.

/// A handle to a virtual thread. It must be `Send` and `Sync`.
#[derive(Clone)]
pub struct Thread(Arc<Record>);

struct Record {
    // HOLE: which thread this is, how to reach its carrier, and its permit
    id: usize,
    runtime: Arc<Runtime>,
    rest: Mutex<Rest>,
    //|
    // END
}
// FAULT

/// There is no `Parking`. A thread may be queued while it is still on its stack, since
/// the only carrier that could resume it is busy running it.
enum Rest {
    Awake,
    Permit,
    Parked,
}

struct Runtime {
    queues: Vec<Sender<Order>>,
    started: AtomicUsize,
    live: AtomicUsize,
}

enum Order {
    Start(Thread, Body),
    Resume(usize),
    Stop,
}

impl Runtime {
    fn start(self: &Arc<Self>, body: Body) {
        self.live.fetch_add(1, SeqCst);
        let id = self.started.fetch_add(1, SeqCst);
        let record = Record {
            id,
            runtime: self.clone(),
            rest: Mutex::new(Rest::Awake),
        };
        self.send(id, Order::Start(Thread(Arc::new(record)), body));
    }

    fn send(&self, id: usize, order: Order) {
        let home = &self.queues[id % self.queues.len()];
        home.send(order).expect("a carrier outlives its threads");
    }

    fn carry(&self, queue: Receiver<Order>) {
        let mut residents = HashMap::new();
        for order in queue {
            let (thread, mut continuation) = match order {
                Order::Start(thread, body) => (thread, Continuation::new(body)),
                Order::Resume(id) => residents.remove(&id).expect("it is suspended"),
                Order::Stop => return,
            };
            CURRENT.set(Some(thread.clone()));
            let status = continuation.resume();
            CURRENT.set(None);
            if status == Status::Suspended {
                residents.insert(thread.0.id, (thread, continuation));
            } else if self.live.fetch_sub(1, SeqCst) == 1 {
                (0..self.queues.len()).for_each(|index| self.send(index, Order::Stop));
            }
        }
    }
}
// END

thread_local! {
    /// The virtual thread that is mounted on this OS thread.
    static CURRENT: RefCell<Option<Thread>> = const { RefCell::new(None) };
}

/// The virtual thread that calls it.
pub fn current() -> Thread {
    CURRENT
        .with_borrow(Clone::clone)
        .expect("no virtual thread is mounted here")
}

/// Runs `root` on `carriers` carriers, until every thread has finished.
pub fn run(carriers: usize, root: impl FnOnce() + Send + 'static) {
    // HOLE: step 1: start the carriers, give them `root`, and wait
    let (queues, receivers): (_, Vec<_>) = (0..carriers).map(|_| mpsc::channel()).unzip();
    let runtime = &Arc::new(Runtime {
        queues,
        started: 0.into(),
        live: 0.into(),
    });
    runtime.start(Box::new(root));
    std::thread::scope(|scope| {
        for queue in receivers {
            scope.spawn(|| runtime.carry(queue));
        }
    });
    // END
}

/// Starts a virtual thread on the next carrier in turn.
pub fn spawn(body: impl FnOnce() + Send + 'static) {
    // HOLE: step 1: count the thread, and send it to a carrier
    current().0.runtime.start(Box::new(body));
    // END
}

/// Lets the carrier's other runnable threads have a turn.
pub fn yield_now() {
    // HOLE: step 1: go to the back of the queue
    current().enqueue();
    suspend();
    // END
}

/// Waits for an unpark, unless there has been one since the last `park`.
pub fn park() {
    // HOLE: step 1: use the permit, or suspend
    let thread = current();
    let mut rest = thread.0.rest.lock().unwrap();
    if matches!(*rest, Rest::Permit) {
        *rest = Rest::Awake;
        return;
    }
    *rest = Rest::Parked;
    drop(rest);
    suspend();
    // END
}

impl Thread {
    /// Ends the thread's `park`, or else its next one.
    pub fn unpark(&self) {
        // HOLE: step 1: queue the thread, or leave the permit
        let mut rest = self.0.rest.lock().unwrap();
        if matches!(*rest, Rest::Parked) {
            *rest = Rest::Awake;
            self.enqueue();
        } else {
            *rest = Rest::Permit;
        }
        // END
    }
    // FAULT

    fn enqueue(&self) {
        self.0.runtime.send(self.0.id, Order::Resume(self.0.id));
    }
    // END
}

// Step 2: the poller.
// FAULT

struct Poller {
    registry: Registry,
    next_token: AtomicUsize,
    /// A wait is over when the poller has taken it out of here.
    waits: Mutex<HashMap<Token, Thread>>,
}

static POLLER: LazyLock<Poller> = LazyLock::new(|| {
    let poll = Poll::new().expect("cannot start the poller");
    let registry = poll
        .registry()
        .try_clone()
        .expect("cannot start the poller");
    std::thread::spawn(|| poll_forever(poll));
    Poller {
        registry,
        next_token: 0.into(),
        waits: Mutex::default(),
    }
});

fn poll_forever(mut poll: Poll) {
    let mut events = Events::with_capacity(256);
    loop {
        if let Err(error) = poll.poll(&mut events, None) {
            assert_eq!(
                error.kind(),
                io::ErrorKind::Interrupted,
                "the poller failed"
            );
            continue;
        }
        let mut waits = POLLER.waits.lock().unwrap();
        for thread in events
            .iter()
            .filter_map(|event| waits.remove(&event.token()))
        {
            thread.unpark();
        }
    }
}
// END

/// Parks until `fd` is ready for `interest`, or has been closed at the other end.
pub fn wait_until_ready(fd: BorrowedFd<'_>, interest: Interest) -> io::Result<()> {
    // HOLE: step 2: register, park, and deregister
    let fd = fd.try_clone_to_owned()?;
    let source = &mut SourceFd(&fd.as_raw_fd());
    let token = Token(POLLER.next_token.fetch_add(1, SeqCst));
    let waits = || POLLER.waits.lock().unwrap();

    // Into the table first: the event may come before `register` has returned.
    waits().insert(token, current());
    let registered = POLLER.registry.register(source, token, interest);
    registered.inspect_err(|_| drop(waits().remove(&token)))?;
    while waits().contains_key(&token) {
        park();
    }
    POLLER.registry.deregister(source)
    // END
}

// Step 3: the compensator.

/// How many OS threads the compensator has.
pub const WORKERS: usize = 4;
// FAULT

static POOL: LazyLock<Sender<Body>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel::<Body>();
    let jobs = Arc::new(Mutex::new(jobs));
    for _ in 0..WORKERS {
        let jobs = jobs.clone();
        let next = move || jobs.lock().unwrap().recv().ok();
        std::thread::spawn(|| std::iter::from_fn(next).for_each(|job| job()));
    }
    sender
});
// END

/// Runs `call` on the compensator, and parks until it returns or panics.
pub fn blocking<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> T {
    // HOLE: step 3: hand `call` to a worker, and park for its result
    let (sender, result) = mpsc::channel();
    let thread = current();
    let job = move || {
        _ = sender.send(panic::catch_unwind(AssertUnwindSafe(call)));
        thread.unpark();
    };
    POOL.send(Box::new(job)).expect("workers never end");
    loop {
        match result.try_recv() {
            Ok(outcome) => return outcome.unwrap_or_else(|why| panic::resume_unwind(why)),
            Err(_) => park(),
        }
    }
    // END
}
