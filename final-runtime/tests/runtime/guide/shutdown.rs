use std::time::Duration;

use final_runtime as vt;

#[test]
fn shutting_down() -> std::io::Result<()> {
    // ANCHOR: shutdown
    let runtime = vt::Runtime::new()?;
    let listener = vt::net::TcpListener::bind("127.0.0.1:0")?;
    runtime.spawn(move || {
        for stream in listener.incoming() {
            match stream {
                Ok(stream) => drop(vt::spawn(move || std::io::copy(&mut &stream, &mut &stream))),
                Err(error) if vt::is_cancelled(&error) => break,
                Err(error) => eprintln!("accept: {error}"),
            }
        }
    });

    let outcome = runtime.shutdown(Duration::from_secs(60));
    if !outcome.is_clean() {
        eprintln!("{outcome}");
    }
    // ANCHOR_END: shutdown
    assert!(outcome.is_clean());
    Ok(())
}
