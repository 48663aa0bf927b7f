use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ch08_pinning::net::{TcpListener, TcpStream};
use ch08_pinning::state::State;
use ch08_pinning::{self as vt, BlockingQueue, JoinHandle, Recording};

use super::exercise::Shop;
use super::given::Suppliers;

support::steering!(vt);

/// Waits, and fails if that held up the carrier.
fn must_park(what: &str) {
    let recording = Recording::start(Duration::ZERO);
    if wait_once() == State::Pinned && vt::current().is_virtual() {
        let events = recording.events();
        let at = events.iter().find_map(|event| event.pinned_at).unwrap();
        panic!("{what} held up the carrier: the thread was pinned at {at}");
    }
}

/// Suppliers made of two closures.
struct Fake<C, R>(C, R);

impl<C: Fn() -> bool + Send + Sync, R: Fn() + Send + Sync> Suppliers for Fake<C, R> {
    fn charge(&self, _: usize) -> bool {
        self.0()
    }

    fn record_sale(&self, _: usize) {
        self.1();
    }
}

/// A shop whose bank gives each answer only when the test puts it in the queue.
fn shop_with_slow_bank(stock: &[u32]) -> (Arc<Shop>, Arc<Bank>) {
    let bank = Arc::new(Bank {
        answers: BlockingQueue::new(1000),
        asked: AtomicUsize::new(0),
    });
    let theirs = bank.clone();
    let charge = move || {
        theirs.asked.fetch_add(1, SeqCst);
        theirs.answers.take().unwrap()
    };
    (Shop::new(stock, Arc::new(Fake(charge, || ()))), bank)
}

struct Bank {
    answers: BlockingQueue<bool>,
    asked: AtomicUsize,
}

fn ask(shop: &Shop, requests: &str) -> String {
    let mut replies = Vec::new();
    shop.serve(requests.as_bytes(), &mut replies).unwrap();
    String::from_utf8(replies).unwrap()
}

fn customer(name: &str, shop: &Arc<Shop>, item: usize) -> JoinHandle<String> {
    let shop = shop.clone();
    start(name, move || ask(&shop, &item.to_string()))
}

/// The replies without their numbers, once those are seen to be 1, 2, 3 in some order.
fn outcomes(customers: impl IntoIterator<Item = JoinHandle<String>>) -> Vec<String> {
    let split = |customer: JoinHandle<String>| {
        let reply = customer.join().unwrap();
        let (receipt, outcome) = reply.trim_end().split_once(' ').unwrap();
        (receipt.parse::<usize>().unwrap(), outcome.to_owned())
    };
    let (mut receipts, outcomes): (Vec<_>, Vec<_>) = customers.into_iter().map(split).unzip();
    receipts.sort_unstable();
    assert_eq!(
        receipts,
        Vec::from_iter(1..=outcomes.len()),
        "these are the receipts"
    );
    outcomes
}

/// A client whose socket is full, so that writing to it calls the closure first.
struct SlowClient<F>(F);

impl<F: FnMut()> Write for SlowClient<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

mod behaviour {
    use super::*;

    #[test]
    fn waiting_for_the_bank_frees_the_carrier() {
        let charge = || {
            must_park("waiting for the bank");
            true
        };
        let shop = Shop::new(&[1], Arc::new(Fake(charge, || ())));
        run(move || assert_eq!(ask(&shop, "0"), "1 sold\n"));
    }

    #[test]
    fn waiting_for_a_slow_client_frees_the_carrier() {
        let shop = Shop::new(&[], Arc::new(Fake(|| true, || ())));
        let client = SlowClient(|| must_park("writing a reply"));
        run(move || shop.serve(&b"0"[..], client).unwrap());
    }

    #[test]
    fn waiting_for_the_ledger_frees_the_carrier() {
        let ((began, has_begun), (finish, may_finish)) = (vt::oneshot::channel(), mpsc::channel());
        let disk = std::sync::Mutex::new(Some((began, may_finish)));
        let record = move || {
            let (began, may_finish) = disk.lock().unwrap().take().expect("one sale, one entry");
            began.send(());
            _ = support::waiting("the ledger", "the disk, in a std call", || {
                may_finish.recv()
            });
        };
        let shop = Shop::new(&[1], Arc::new(Fake(|| true, record)));
        run(move || {
            let buyer = vt::spawn_named("buyer", move || ask(&shop, "0"));
            support::waiting("a neighbour", "a turn during the write", || {
                has_begun.receive()
            });
            assert_eq!(
                settle(&buyer),
                State::Parked,
                "the sale is not in the ledger yet"
            );
            finish.send(()).unwrap();
            assert_eq!(outcomes([buyer]), ["sold"]);
        });
    }

    #[test]
    fn it_still_serves_a_socket() {
        run(|| {
            let shop = Shop::new(&[1, 1], Arc::new(Fake(|| true, || ())));
            let listener = TcpListener::bind(([127, 0, 0, 1], 0)).unwrap();
            let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            shop.welcome(listener.accept().unwrap().0);
            client.write_all(b"0\n0\n2\nhat\n1\n").unwrap();
            client.shutdown(Shutdown::Write).unwrap();
            let mut replies = String::new();
            client.read_to_string(&mut replies).unwrap();
            assert_eq!(
                replies,
                "1 sold\n2 sold out\n3 no such item\n4 no such item\n5 sold\n"
            );
        });
    }
}

mod edge {
    use super::*;

    #[test]
    fn a_hundred_customers_pay_at_once() {
        run(|| {
            let (shop, bank) = shop_with_slow_bank(&[1; 100]);
            let customers = Vec::from_iter((0..100).map(|item| {
                let shop = shop.clone();
                vt::spawn(move || ask(&shop, &item.to_string()))
            }));
            customers.iter().for_each(|customer| _ = settle(customer));
            assert_eq!(
                bank.asked.load(SeqCst),
                100,
                "this many had reached the bank"
            );
            (0..100).for_each(|_| bank.answers.put(true).unwrap());
            assert_eq!(outcomes(customers), ["sold"; 100]);
        });
    }

    #[test]
    fn the_last_one_is_sold_once() {
        run(|| {
            let (shop, bank) = shop_with_slow_bank(&[1]);
            let customers = ["first", "second"].map(|name| customer(name, &shop, 0));
            (0..2).for_each(|_| bank.answers.put(true).unwrap());
            assert_eq!(outcomes(customers), ["sold", "sold out"]);
            assert_eq!(bank.asked.load(SeqCst), 1, "this many were charged");
        });
    }

    #[test]
    fn a_declined_card_leaves_the_item_for_the_next() {
        run(|| {
            let (shop, bank) = shop_with_slow_bank(&[1]);
            let customers = ["first", "second"].map(|name| customer(name, &shop, 0));
            bank.answers.put(false).unwrap();
            bank.answers.put(true).unwrap();
            assert_eq!(outcomes(customers), ["declined", "sold"]);
        });
    }

    #[test]
    fn a_client_that_never_reads_holds_up_nobody() {
        run(|| {
            let shop = Shop::new(&[0], Arc::new(Fake(|| true, || ())));
            let (theirs, never) = (shop.clone(), BlockingQueue::<()>::new(1));
            let deaf = SlowClient(move || _ = never.take());
            start("deaf client", move || theirs.serve(&b"0"[..], deaf));
            let other = customer("other client", &shop, 0);
            let reply = support::waiting("the other client", "its reply", || other.join());
            assert_eq!(reply.unwrap(), "2 sold out\n");
        });
    }
}
