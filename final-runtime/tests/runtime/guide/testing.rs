use std::io::{ErrorKind, Read, Write};

use final_runtime as vt;
use vt::time::{Duration, Instant};

#[test]
fn idle_client() {
    // ANCHOR: idle
    vt::test::sweep(0..50, || {
        let (mut client, mut server) = vt::test::duplex(1024);
        let start = Instant::now();
        let session = vt::spawn(move || {
            server.set_read_timeout(Some(Duration::from_secs(3600)))?;
            server.read_to_end(&mut Vec::new())
        });

        vt::sleep(Duration::from_secs(1800));
        client.write_all(b"still here").unwrap();

        let error = session.join().unwrap().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
        assert_eq!(start.elapsed(), Duration::from_secs(5400));
    });
    // ANCHOR_END: idle
}
