//! Redis, through the `redis` crate's `ConnectionLike`, which brings all its commands.

use std::io::Write;

use anyhow::{Context, Result};
use final_runtime::net::TcpStream;
use redis::{ConnectionLike, Parser, RedisResult, Value};

pub(crate) struct Cache {
    socket: TcpStream,
    parser: Parser,
    /// Whether every command so far has had its reply read.
    in_step: bool,
}

impl Cache {
    pub(crate) fn connect(address: &str) -> Result<Self> {
        let socket = TcpStream::connect(address).context("cannot reach Redis")?;
        socket.set_nodelay(true)?;
        Ok(Self {
            socket,
            parser: Parser::new(),
            in_step: true,
        })
    }
}

impl ConnectionLike for Cache {
    // ANCHOR: request
    fn req_packed_commands(
        &mut self,
        commands: &[u8],
        unwanted: usize,
        wanted: usize,
    ) -> RedisResult<Vec<Value>> {
        self.in_step = false;
        self.socket.write_all(commands)?;
        let replies = (0..unwanted + wanted).map(|_| self.parser.parse_value(&self.socket));
        let mut replies = replies.collect::<RedisResult<Vec<_>>>()?;
        self.in_step = true;
        Ok(replies.split_off(unwanted))
    }
    // ANCHOR_END: request

    fn req_packed_command(&mut self, command: &[u8]) -> RedisResult<Value> {
        Ok(self.req_packed_commands(command, 0, 1)?.remove(0))
    }

    fn get_db(&self) -> i64 {
        0
    }

    fn check_connection(&mut self) -> bool {
        self.in_step && redis::cmd("PING").exec(self).is_ok()
    }

    fn is_open(&self) -> bool {
        self.in_step
    }
}
