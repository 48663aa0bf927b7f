//! A catalogue whose products are in PostgreSQL. Redis caches them, and counts views.

mod buffered;
mod cache;
mod database;
mod pool;

use std::process::ExitCode;

use anyhow::Result;
use redis::Commands;
use services::Options;
use services::http::{self, Response};
use services::server::Server;

use crate::buffered::Buffered;
use crate::cache::Cache;
use crate::database::Database;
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
    let postgres = options.required("--postgres")?;
    let redis: String = options.required("--redis")?;
    options.finish()?;

    let catalog = Catalog {
        databases: Pool::new(POOL_SIZE, move || Database::connect(&postgres)),
        caches: Pool::new(POOL_SIZE, move || Cache::connect(&redis)),
    };
    server.run(|socket, closing| {
        let route = |path: &str| match path.strip_prefix("/products/").map(str::parse) {
            Some(Ok(id)) => catalog.show(id),
            _ => Ok(Response::error("404 Not Found")),
        };
        let mut stream = Buffered::new(socket);
        Ok(http::serve(&mut stream, closing, deadline, route)?)
    })
}

struct Catalog {
    databases: Pool<Database>,
    caches: Pool<Cache>,
}

impl Catalog {
    fn show(&self, id: i32) -> Result<Response> {
        let key = format!("product:{id}");
        let cached: Option<String> = self.caches.with(|cache| Ok(cache.get(&key)?))?;
        let (name, source) = match cached {
            Some(name) => (name, "Redis"),
            None => match self.databases.with(|database| database.product(id))? {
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
