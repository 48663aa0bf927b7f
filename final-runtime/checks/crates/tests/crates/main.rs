//! Finds out how each crate waits on a virtual thread, and compares that with `table.md`, which the
//! guide includes. `cargo ci crates` runs it beside the databases that it needs.

mod clients;
mod cpp;
mod databases;
mod descriptors;
mod locks;
mod peers;
mod pools;
mod probe;

use std::fmt::Write;
use std::{env, fs};

use probe::Scene;

const TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/table.md");

/// The crate, the call that waits, and what sets the scene for a given number of such calls.
type Row = (&'static str, &'static str, fn(usize) -> Scene);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("`attohttpc`", "a request", clients::attohttpc),
    ("a C++ library", "`read`, inside a `catch`", cpp::read_in_catch),
    ("`crossbeam-channel`", "`select!`", locks::crossbeam_channel),
    ("`crossbeam-utils`", "`WaitGroup::wait`", locks::crossbeam_utils),
    ("`dashmap`", "`get`, of an entry that is locked", locks::dashmap),
    ("`duct`", "`run`", descriptors::duct),
    ("`flume`", "`recv`", locks::flume),
    ("`fs4`", "`lock_shared`", descriptors::fs4),
    ("`lettre`", "sending by SMTP", clients::lettre),
    ("libpq, through `pq-sys`", "`PQexec`", databases::libpq),
    ("`minreq`", "a request", clients::minreq),
    ("`once_cell`", "`get_or_init`, while another thread initialises", locks::once_cell),
    ("`os_pipe`", "`read`", descriptors::os_pipe),
    ("`parking_lot`", "`Mutex::lock`", locks::parking_lot_mutex),
    ("`parking_lot`", "`Condvar::wait`", locks::parking_lot_condvar),
    ("`polling`", "`Poller::wait`", descriptors::polling),
    ("`postgres` with `r2d2`", "`Pool::get`, and a query", databases::postgres_with_r2d2),
    ("`rayon`", "`install`", pools::rayon),
    ("`rayon`", "`install`, on a pool built under `vt::adopt`", pools::rayon_adopted),
    ("`redis`", "`BLPOP`", databases::redis),
    ("`reqwest::blocking`", "a request", clients::reqwest),
    ("`reqwest::blocking`", "a request, on a client built under `vt::adopt`", clients::reqwest_adopted),
    ("`rusqlite`", "a query of a locked database", databases::rusqlite),
    ("`rusqlite`", "the same, with `SQLITE_OPEN_FULL_MUTEX`", databases::rusqlite_full_mutex),
    ("`socket2`", "`read`", clients::socket2),
    ("`suppaftp`", "a command", clients::suppaftp),
    ("`threadpool`", "`join`, on a pool built under `vt::adopt`", pools::threadpool_adopted),
    ("`tungstenite`", "`read`", clients::tungstenite),
    ("`ureq` with `rustls`", "an HTTPS request", clients::ureq),
];

#[test]
fn each_crate_waits_as_the_table_says() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let mut table =
        String::from("| crate | the wait | the thread | `vt::timeout` |\n|---|---|---|---|\n");
    for (name, call, scene) in ROWS {
        println!("{name}: {call}");
        let waiting = probe::how_it_waits(*scene);
        let deadline = probe::what_a_deadline_does(*scene, waiting);
        writeln!(table, "| {name} | {call} | {waiting} | {deadline} |").unwrap();
    }
    if env::var_os("REWRITE_TABLE").is_some() {
        fs::write(TABLE, &table).unwrap();
    }
    assert!(
        fs::read_to_string(TABLE).unwrap() == table,
        "table.md differs from what was found. REWRITE_TABLE=1 stores this:\n\n{table}"
    );
}
