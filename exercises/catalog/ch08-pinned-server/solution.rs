//! A shop, with a virtual thread for each connection.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::Arc;

use ch08_pinning::net::TcpStream;
use ch08_pinning::{self as vt, Monitor};

use super::given::Suppliers;

/// The stock, and the till.
pub struct Shop {
    /// How many there are of each item.
    // FAULT
    shelves: Vec<vt::Mutex<u32>>,
    //| shelves: Vec<Monitor<u32>>,
    // END
    receipts: Monitor<u64>,
    suppliers: Arc<dyn Suppliers>,
}

impl Shop {
    /// A shop with `stock[item]` of each item.
    pub fn new(stock: &[u32], suppliers: Arc<dyn Suppliers>) -> Arc<Self> {
        // FAULT
        let shelves = stock.iter().copied().map(vt::Mutex::new).collect();
        //| let shelves = stock.iter().copied().map(Monitor::new).collect();
        // END
        Arc::new(Self {
            shelves,
            receipts: Monitor::new(0),
            suppliers,
        })
    }

    /// Serves a connection on a thread of its own.
    pub fn welcome(self: Arc<Self>, stream: TcpStream) -> vt::JoinHandle<io::Result<()>> {
        vt::spawn_named("connection", move || {
            self.serve(BufReader::new(&stream), &stream)
        })
    }

    /// Answers one client's requests until there are no more.
    pub fn serve(&self, requests: impl BufRead, mut replies: impl Write) -> io::Result<()> {
        for request in requests.lines() {
            let outcome = match request?.parse() {
                Ok(item) if item < self.shelves.len() => self.buy(item),
                _ => "no such item",
            };
            // FAULT
            // The write need not be inside the hold. What is left of it never waits.
            let receipt = self.receipts.synchronized(|last| {
                *last += 1;
                *last
            });
            replies.write_all(format!("{receipt} {outcome}\n").as_bytes())?;
            //| self.receipts.synchronized(|last| {
            //|     *last += 1;
            //|     replies.write_all(format!("{last} {outcome}\n").as_bytes())
            //| })?;
            // END
        }
        Ok(())
    }

    fn buy(&self, item: usize) -> &'static str {
        // FAULT
        // The charge must be inside the hold, so the lock has to be one that parks.
        let mut stock = self.shelves[item].lock();
        if *stock == 0 {
            return "sold out";
        }
        if !self.suppliers.charge(item) {
            return "declined";
        }
        *stock -= 1;
        drop(stock);
        // The ledger never parks, so it needs an OS thread that can be spared.
        let suppliers = self.suppliers.clone();
        vt::blocking(move || suppliers.record_sale(item));
        "sold"
        //| self.shelves[item].synchronized(|stock| {
        //|     if *stock == 0 {
        //|         return "sold out";
        //|     }
        //|     if !self.suppliers.charge(item) {
        //|         return "declined";
        //|     }
        //|     *stock -= 1;
        //|     self.suppliers.record_sale(item);
        //|     "sold"
        //| })
        // END
    }
}
