//! The three parts of ureq that touch the network, on calls that park.

use std::io::{self, ErrorKind, Read, Write};

use final_runtime as vt;
use ureq::Error;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport,
};
use vt::Cancelled;
use vt::net::{TcpStream, ToSocketAddrs};

/// How many addresses a `ResolvedSocketAddrs` holds.
const MAX_ADDRESSES: usize = 16;

// ANCHOR: within
/// Runs `call` under one of ureq's timeouts, and gives ureq's error if it runs out.
fn within<T>(timeout: NextTimeout, call: impl FnOnce() -> io::Result<T>) -> Result<T, Error> {
    let result = match timeout.not_zero() {
        Some(time) => vt::timeout(*time, call),
        None => call(),
    };
    result.map_err(|error| match Cancelled::cause_of(&error) {
        Some(Cancelled::DeadlinePassed) => Error::Timeout(timeout.reason),
        _ => error.into(),
    })
}
// ANCHOR_END: within

#[derive(Debug)]
pub(crate) struct Resolve;

impl Resolver for Resolve {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, Error> {
        let parts = uri.scheme().zip(uri.authority());
        let name = parts.and_then(|(scheme, host)| DefaultResolver::host_and_port(scheme, host));
        let name = name.ok_or_else(|| Error::BadUri(uri.to_string()))?;
        let found = within(timeout, || name.to_socket_addrs())?;
        let mut addresses = self.empty();
        for address in config.ip_family().keep_wanted(found).take(MAX_ADDRESSES) {
            addresses.push(address);
        }
        if addresses.is_empty() {
            return Err(Error::HostNotFound);
        }
        Ok(addresses)
    }
}

#[derive(Debug)]
pub(crate) struct Connect;

impl Connector for Connect {
    type Out = Connection;

    fn connect(&self, to: &ConnectionDetails, _: Option<()>) -> Result<Option<Connection>, Error> {
        let socket = within(to.timeout, || TcpStream::connect(&to.addrs[..]))?;
        let config = to.config;
        socket.set_nodelay(config.no_delay())?;
        let buffers = LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size());
        Ok(Some(Connection { socket, buffers }))
    }
}

#[derive(Debug)]
pub(crate) struct Connection {
    socket: TcpStream,
    buffers: LazyBuffers,
}

impl Transport for Connection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let output = &self.buffers.output()[..amount];
        within(timeout.for_write(), || self.socket.write_all(output))
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let space = self.buffers.input_append_buf();
        let amount = within(timeout.for_read(), || self.socket.read(space))?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    // ANCHOR: is_open
    /// ureq calls this while it holds a std mutex, so it must not park or yield.
    /// A call on a non-blocking socket does neither.
    fn is_open(&mut self) -> bool {
        let probe = || {
            self.socket.set_nonblocking(true)?;
            let unasked = self.socket.peek(&mut [0]);
            self.socket.set_nonblocking(false)?;
            unasked
        };
        probe().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
    // ANCHOR_END: is_open
}
