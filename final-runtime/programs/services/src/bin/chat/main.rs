//! A WebSocket chat on tungstenite. Each text goes to everyone, its sender included.

mod crowd;
mod member;
mod room;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Result;
use services::Options;
use services::server::Server;
use tungstenite::protocol::WebSocketConfig;

const USAGE: &str = "\
chat [--listen ADDRESS] [--limit CONNECTIONS] [--read-buffer BYTES]
chat --crowd CONNECTIONS

The second form starts servers on loopback, fills them, and reports their memory.";

const SMALL_READ_BUFFER: usize = 1024;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

fn main() -> ExitCode {
    services::run(USAGE, chat)
}

fn chat(mut options: Options) -> Result<()> {
    if let Some(size) = options.optional::<NonZeroUsize>("--crowd")? {
        options.finish()?;
        return crowd::measure(size.get());
    }
    let server = Server::new(&mut options)?;
    let read_buffer = options.optional("--read-buffer")?;
    options.finish()?;

    let config = WebSocketConfig::default()
        .read_buffer_size(read_buffer.map_or(SMALL_READ_BUFFER, NonZeroUsize::get))
        .max_frame_size(Some(MAX_MESSAGE_BYTES))
        .max_message_size(Some(MAX_MESSAGE_BYTES));
    let room = room::Room::default();
    server.run(|socket, closing| member::serve(socket, config, &room, closing))
}
