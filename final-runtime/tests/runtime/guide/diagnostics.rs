use std::time::Duration;

use final_runtime as vt;

#[test]
fn watching_a_runtime() -> std::io::Result<()> {
    // ANCHOR: watch
    let runtime = vt::Runtime::builder()
        .on_pinned(|event| eprintln!("{event}"))
        .build()?;
    runtime.handle().dump_on_signal(libc::SIGUSR1)?;

    let recording = vt::diagnostics::Recording::start(runtime.handle())?;
    runtime.run(|| vt::sleep(Duration::from_millis(5)));
    let mut trace = Vec::new();
    recording.finish(&mut trace)?;

    assert_eq!(runtime.metrics().spawned_threads, 1);
    assert!(runtime.dump().cycles.is_empty());
    // ANCHOR_END: watch
    Ok(())
}

// ANCHOR: test
#[test]
fn the_handler_never_pins() {
    vt::test::assert_no_pinning(|| {
        vt::sleep(Duration::from_millis(50));
    });
}
// ANCHOR_END: test
