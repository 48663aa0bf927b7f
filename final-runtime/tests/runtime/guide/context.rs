use final_runtime as vt;

#[test]
fn scoped_value() {
    // ANCHOR: scoped
    static REQUEST: vt::ScopedValue<u64> = vt::ScopedValue::new();

    fn log_line(text: &str) -> String {
        format!("request {}: {text}", REQUEST.get())
    }

    let line = REQUEST.bind(7, || {
        vt::scope(|scope| scope.spawn(|| log_line("fetching")).join().unwrap())
    });
    assert_eq!(line, "request 7: fetching");
    // ANCHOR_END: scoped
}

#[test]
fn local() {
    // ANCHOR: local
    use std::cell::Cell;

    vt::local!(static QUERIES: Cell<u32> = const { Cell::new(0) });

    QUERIES.set(3);
    let other = vt::spawn(|| QUERIES.get());
    assert_eq!((QUERIES.get(), other.join().unwrap()), (3, 0));
    // ANCHOR_END: local
}
