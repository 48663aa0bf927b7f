use final_runtime as vt;
use vt::sync::channel;

#[test]
fn idle_subscribers() -> std::io::Result<()> {
    // ANCHOR: compact
    let (publish, news) = channel::bounded::<String>(0);
    let mut subscribers = Vec::new();
    for _ in 0..1000 {
        let news = news.clone();
        let listen = move || news.iter().count();
        // SAFETY: it lends nothing from its stack, and parks on no other stack.
        subscribers.push(unsafe { vt::Builder::new().spawn_compact(listen) }?);
    }
    // ANCHOR_END: compact
    publish.send("extra".into()).unwrap();
    drop(publish);
    let read = subscribers.into_iter().map(|thread| thread.join().unwrap());
    assert_eq!(read.sum::<usize>(), 1);
    Ok(())
}

#[test]
fn heartbeat() -> std::io::Result<()> {
    // ANCHOR: migrating
    let (beat, beats) = channel::bounded(1);
    let keep_time = move || {
        while beat.send(()).is_ok() {
            vt::sleep(vt::time::Duration::from_millis(10));
        }
    };
    // SAFETY: it holds only a sender, which is `Send`, and uses no thread-local.
    let heart = unsafe { vt::Builder::new().spawn_migrating(keep_time) }?;
    // ANCHOR_END: migrating
    assert_eq!(beats.iter().take(3).count(), 3);
    drop(beats);
    heart.join().unwrap();
    Ok(())
}
