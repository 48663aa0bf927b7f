//! Who is in the chat, and how a text reaches them.

use final_runtime::sync::channel::{self, Receiver, Sender};
use final_runtime::sync::{Mutex, MutexGuard};
use slab::Slab;
use tungstenite::Utf8Bytes;

/// How many texts a member may fall behind before being put out.
const BACKLOG: usize = 256;
const SENDS_IN_A_TURN: usize = 1000;

/// The way to each seat's inbox, or `None` once its member has been put out.
type Seats = Slab<Option<Sender<Utf8Bytes>>>;

#[derive(Default)]
pub(crate) struct Room(Mutex<Seats>);

/// A place in the room, until it is dropped.
pub(crate) struct Seat<'a> {
    room: &'a Room,
    number: usize,
    pub(crate) inbox: Receiver<Utf8Bytes>,
}

impl Room {
    pub(crate) fn join(&self) -> Seat<'_> {
        let (sender, inbox) = channel::bounded(BACKLOG);
        Seat {
            room: self,
            number: self.seats().insert(Some(sender)),
            inbox,
        }
    }

    fn seats(&self) -> MutexGuard<'_, Seats> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Seat<'_> {
    /// Waits for no inbox, so that one slow reader cannot hold up the room.
    pub(crate) fn say(&self, text: &Utf8Bytes) {
        for (turn, (_, seat)) in (1..).zip(self.room.seats().iter_mut()) {
            seat.take_if(|sender| sender.try_send(text.clone()).is_err());
            // `try_send` never yields, so a big enough room would pin the carrier.
            if turn % SENDS_IN_A_TURN == 0 {
                final_runtime::yield_now();
            }
        }
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.room.seats().remove(self.number);
    }
}
