//! Database clients, against the PostgreSQL and the Redis that `with-databases` starts.

use std::cell::RefCell;
use std::ffi::{CStr, CString};
use std::rc::Rc;
use std::time::Duration;

use postgres::NoTls;
use redis::Commands;
use rusqlite::OpenFlags;

use crate::probe::{Outcome, Probe, Scene};

const WAIT_FOR_LOCK: &str = "SELECT pg_advisory_xact_lock_shared(1)";
/// The threads that get no connection wait for the pool.
const POOL_SIZE: usize = 16;

fn address_in(variable: &str) -> String {
    std::env::var(variable).expect("run this with `cargo ci crates`, which starts the databases")
}

/// Holds the lock of [`WAIT_FOR_LOCK`], for which this many `sessions` must come to wait.
fn with_advisory_lock(
    sessions: usize,
    body: impl Fn(&Probe) -> Outcome + Send + Sync + 'static,
) -> Scene {
    let mut holder = postgres::Client::connect(&address_in("CATALOG_POSTGRES"), NoTls).unwrap();
    holder.batch_execute("SELECT pg_advisory_lock(1)").unwrap();
    let holder = Rc::new(RefCell::new(holder));
    let observer = holder.clone();
    let release = move || {
        let unlock = "SELECT pg_advisory_unlock(1)";
        holder.borrow_mut().batch_execute(unlock).unwrap();
    };
    Scene::new(body, release).confirmed_by(move || {
        let waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
        observer.borrow_mut().query(waiting, &[]).unwrap().len() == sessions
    })
}

pub(crate) fn postgres_with_r2d2(waits: usize) -> Scene {
    let config = address_in("CATALOG_POSTGRES").parse().unwrap();
    let manager = r2d2_postgres::PostgresConnectionManager::new(config, NoTls);
    let sessions = waits.min(POOL_SIZE);
    let pool = r2d2::Pool::builder().max_size(sessions as u32);
    let pool = pool.build(manager).unwrap();
    with_advisory_lock(sessions, move |probe| {
        let query = || Outcome::Ok(pool.get()?.query(WAIT_FOR_LOCK, &[])?);
        assert_eq!(probe.wait(query)?.len(), 1);
        Ok(())
    })
}

pub(crate) fn libpq(waits: usize) -> Scene {
    let url = address_in("CATALOG_POSTGRES") + "?sslmode=disable&gssencmode=disable";
    let url = CString::new(url).unwrap();
    let query = CString::new(WAIT_FOR_LOCK).unwrap();
    with_advisory_lock(waits, move |probe| {
        // SAFETY: the strings end in a zero. Only this thread uses the connection and the result,
        // and it frees each once, after its last use. libpq accepts a null in place of either.
        unsafe {
            let connection = pq_sys::PQconnectdb(url.as_ptr());
            let error = || {
                let message = CStr::from_ptr(pq_sys::PQerrorMessage(connection));
                message.to_string_lossy().into_owned()
            };
            let connected = pq_sys::PQstatus(connection) == pq_sys::ConnStatusType::CONNECTION_OK;
            assert!(connected, "{}", error());
            let result = probe.wait(|| pq_sys::PQexec(connection, query.as_ptr()));
            let outcome = match pq_sys::PQntuples(result) {
                1 => Ok(()),
                _ => Err(error().into()),
            };
            pq_sys::PQclear(result);
            pq_sys::PQfinish(connection);
            outcome
        }
    })
}

pub(crate) fn redis(waits: usize) -> Scene {
    let client = redis::Client::open(format!("redis://{}", address_in("CATALOG_REDIS"))).unwrap();
    let mut pusher = client.get_connection().unwrap();
    let mut observer = client.get_connection().unwrap();
    let () = pusher.del("queue").unwrap();
    let body = move |probe: &Probe| {
        let mut connection = client.get_connection()?;
        let [_, item]: [String; 2] = probe.wait(|| connection.blpop("queue", 0.0))?;
        assert_eq!(item, "hello");
        Ok(())
    };
    let release = move || pusher.rpush("queue", vec!["hello"; waits]).unwrap();
    Scene::new(body, release).confirmed_by(move || {
        let info: redis::InfoDict = redis::cmd("INFO").query(&mut observer).unwrap();
        info.get("blocked_clients") == Some(waits)
    })
}

/// SQLite waits for a locked database by sleeping and trying again.
fn sqlite_with(flags: OpenFlags) -> Scene {
    let folder = tempfile::tempdir().unwrap();
    let holder = rusqlite::Connection::open(folder.path().join("db")).unwrap();
    let write = "CREATE TABLE t (n); BEGIN EXCLUSIVE; INSERT INTO t VALUES (7)";
    holder.execute_batch(write).unwrap();
    let body = move |probe: &Probe| {
        let reader = rusqlite::Connection::open_with_flags(folder.path().join("db"), flags)?;
        reader.busy_timeout(Duration::from_secs(600))?;
        let read = || reader.query_row("SELECT n FROM t", [], |row| row.get::<_, i32>(0));
        assert_eq!(probe.wait(read)?, 7);
        Ok(())
    };
    Scene::new(body, move || holder.execute_batch("COMMIT").unwrap())
}

pub(crate) fn rusqlite(_: usize) -> Scene {
    sqlite_with(OpenFlags::default())
}

/// With this flag SQLite holds the connection's pthread mutex while it sleeps.
pub(crate) fn rusqlite_full_mutex(_: usize) -> Scene {
    sqlite_with(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_FULL_MUTEX)
}
