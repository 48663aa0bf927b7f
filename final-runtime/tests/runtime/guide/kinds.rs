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
