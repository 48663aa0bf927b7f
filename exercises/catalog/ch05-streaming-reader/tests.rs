use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::sync::mpsc;

use ch05_compensator as vt;
use vt::trace::Event;

use super::exercise::{CHUNK, Offloaded};

support::steering!(vt);

type Reply = io::Result<Vec<u8>>;

/// Gives one reply to each call, and objects to any call that it didn't expect.
struct Script(VecDeque<Reply>);

impl Read for Script {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        assert!(!vt::current().is_virtual(), "read on the carrier");
        assert_eq!(buffer.len(), CHUNK, "a trip must ask for `CHUNK` bytes");
        let reply = self.0.pop_front().expect("a read that nobody needed")?;
        reply.as_slice().read(buffer)
    }
}

fn scripted<const N: usize>(replies: [Reply; N]) -> Offloaded<Script> {
    Offloaded::new(Script(replies.into()))
}

fn up_to(limit: usize, reader: &mut impl Read) -> String {
    let mut buffer = vec![b'?'; limit];
    let count = reader.read(&mut buffer).unwrap();
    String::from_utf8_lossy(&buffer[..count]).into_owned()
}

mod behaviour {
    use super::*;

    #[test]
    fn a_short_read_gives_just_its_bytes() {
        vt::run(|| assert_eq!(up_to(8, &mut scripted([Ok("hello".into())])), "hello"));
    }

    #[test]
    fn small_reads_share_a_trip() {
        let reads = || {
            let mut reader = scripted([Ok("abcde".into()), Ok("fg".into())]);
            let pieces = [2; 4].map(|limit| up_to(limit, &mut reader));
            assert_eq!(pieces, ["ab", "cd", "e", "fg"]);
        };
        let ((), trips) = run_counting(Event::Offload, "sipper", reads);
        assert_eq!(trips, 2, "trips to the pool");
    }

    #[test]
    fn a_neighbour_runs_during_a_read() {
        struct Slow(mpsc::Receiver<()>);
        impl Read for Slow {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                support::waiting("the inner reader", "a neighbour", || self.0.recv()).unwrap();
                b"late".as_slice().read(buffer)
            }
        }
        vt::run(|| {
            let (open, gate) = mpsc::channel();
            vt::spawn(move || open.send(()));
            assert_eq!(up_to(8, &mut Offloaded::new(Slow(gate))), "late");
        });
    }
}

mod edge {
    use super::*;

    #[test]
    fn an_error_loses_nothing_and_invents_nothing() {
        vt::run(|| {
            let error = Err(ErrorKind::TimedOut.into());
            let mut reader = scripted([Ok("ab".into()), error, Ok("cd".into())]);
            assert_eq!(up_to(8, &mut reader), "ab");
            let error = reader.read(&mut [0; 8]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::TimedOut);
            assert_eq!(up_to(8, &mut reader), "cd");
        });
    }

    #[test]
    fn an_empty_buffer_fetches_nothing() {
        vt::run(|| assert_eq!(up_to(0, &mut scripted([])), ""));
    }

    #[test]
    fn a_file_may_grow_after_its_end() {
        vt::run(|| {
            let mut reader = scripted([Ok(vec![]), Ok("more".into())]);
            assert_eq!([8; 2].map(|limit| up_to(limit, &mut reader)), ["", "more"]);
        });
    }

    #[test]
    fn whole_chunks_arrive_intact() {
        vt::run(|| {
            let bytes: Vec<_> = (0..2 * CHUNK).map(|n| (n % 251) as u8).collect();
            let (first, second) = bytes.split_at(CHUNK);
            let mut reader = scripted([Ok(first.into()), Ok(second.into())]);
            let mut read = vec![0; bytes.len()];
            reader.read_exact(&mut read).unwrap();
            assert!(read == bytes, "the bytes came back changed");
        });
    }
}
