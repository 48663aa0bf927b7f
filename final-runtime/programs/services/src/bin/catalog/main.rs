//! A catalogue whose products are in PostgreSQL. Redis caches them, and counts views.

mod pool;

use std::process::ExitCode;

use anyhow::{Context, Result};
use postgres::NoTls;
use redis::Commands;
use services::Options;
use services::http::{self, Response};
use services::server::Server;

use crate::pool::Pool;

const USAGE: &str = "\
catalog --postgres URL --redis ADDRESS [--listen ADDRESS] [--limit CONNECTIONS] [--deadline MS]

GET /products/ID  answers from the table products (id integer, name text)";

const POOL_SIZE: usize = 4;
const CACHE_SECONDS: u64 = 600;

fn main() -> ExitCode {
    services::run(USAGE, catalog)
}

fn catalog(mut options: Options) -> Result<()> {
    let (server, deadline) = (Server::new(&mut options)?, options.deadline()?);
    let mut postgres: postgres::Config = options.required("--postgres")?;
    let redis: String = options.required("--redis")?;
    options.finish()?;

    // ANCHOR: connect
    // The `postgres` crate waits in `epoll_wait`, which no deadline ends. So the server is
    // asked to end a slow query.
    postgres.options(&format!("-c statement_timeout={}", deadline.as_millis()));
    postgres.connect_timeout(deadline);
    let redis = redis::Client::open(format!("redis://{redis}"))?;
    let catalog = Catalog {
        databases: Pool::new(POOL_SIZE, move || {
            postgres.connect(NoTls).context("cannot reach PostgreSQL")
        }),
        caches: Pool::new(POOL_SIZE, move || {
            redis.get_connection().context("cannot reach Redis")
        }),
    };
    // ANCHOR_END: connect
    server.run(|socket, closing| {
        let route = |path: &str| match path.strip_prefix("/products/").map(str::parse) {
            Some(Ok(id)) => catalog.show(id),
            _ => Ok(Response::error("404 Not Found")),
        };
        Ok(http::serve(socket, closing, deadline, route)?)
    })
}

struct Catalog {
    databases: Pool<postgres::Client>,
    caches: Pool<redis::Connection>,
}

impl Catalog {
    // ANCHOR: query
    fn name_in_database(&self, id: i32) -> Result<Option<String>> {
        self.databases.with(|database| {
            let row = database.query_opt("SELECT name FROM products WHERE id = $1", &[&id])?;
            Ok(row.map(|row| row.try_get("name")).transpose()?)
        })
    }
    // ANCHOR_END: query

    fn show(&self, id: i32) -> Result<Response> {
        let key = format!("product:{id}");
        let cached: Option<String> = self.caches.with(|cache| Ok(cache.get(&key)?))?;
        let (name, source) = match cached {
            Some(name) => (name, "Redis"),
            None => match self.name_in_database(id)? {
                Some(name) => (name, "PostgreSQL"),
                None => return Ok(Response::error("404 Not Found")),
            },
        };
        let mut update = redis::pipe();
        update.atomic().incr(format!("views:{id}"), 1);
        if source != "Redis" {
            update.set_ex(&key, &name, CACHE_SECONDS).ignore();
        }
        let (views,): (u64,) = self.caches.with(|cache| Ok(update.query(cache)?))?;
        Ok(Response::ok(&format!(
            "view {views} of {name}, from {source}"
        )))
    }
}
