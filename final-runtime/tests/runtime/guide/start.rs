#[test]
fn first_program() -> std::io::Result<()> {
    // ANCHOR: echo
    use final_runtime as vt;
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    vt::spawn(move || {
        for stream in listener.incoming().flatten() {
            vt::spawn(move || std::io::copy(&mut &stream, &mut &stream));
        }
    });

    let mut client = TcpStream::connect(address)?;
    client.write_all(b"echo")?;
    let mut reply = [0; 4];
    client.read_exact(&mut reply)?;
    assert_eq!(&reply, b"echo");
    // ANCHOR_END: echo
    Ok(())
}

#[test]
fn own_runtime() -> std::io::Result<()> {
    use final_runtime as vt;
    // ANCHOR: runtime
    let runtime = vt::Runtime::builder()
        .parallelism(2)
        .max_threads(10_000)
        .build()?;

    let words = ["one", "two", "three"];
    let letters: usize = runtime.run(|| {
        vt::scope(|scope| {
            let counters = words.map(|word| scope.spawn(move || word.len()));
            counters
                .into_iter()
                .map(|counter| counter.join().unwrap())
                .sum()
        })
    });
    assert_eq!(letters, 11);
    // ANCHOR_END: runtime
    Ok(())
}

#[test]
fn offloading() {
    use final_runtime as vt;
    vt::Runtime::new().unwrap().run(|| {
        // ANCHOR: blocking
        let mut numbers = vec![3, 1, 2];
        vt::blocking(|| numbers.sort());
        assert_eq!(numbers, [1, 2, 3]);
        // ANCHOR_END: blocking
    });
}
