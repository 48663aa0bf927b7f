use std::io;

use final_runtime as vt;

use crate::harness::{in_process, run_on, scratch};

#[test]
fn writing_a_file() -> io::Result<()> {
    run_on(1, || {
        let directory = scratch();
        let path = directory.path().join("squares");
        // ANCHOR: file
        use vt::fs::{self, File};
        use vt::io::{BufWriter, Write};

        let mut file = BufWriter::new(File::create(&path)?);
        for number in 1..=3 {
            writeln!(file, "{}", number * number)?;
        }
        file.flush()?;
        assert_eq!(fs::read_to_string(&path)?, "1\n4\n9\n");
        // ANCHOR_END: file
        Ok(())
    })
}

#[test]
fn running_a_child() -> io::Result<()> {
    run_on(1, || {
        // ANCHOR: child
        use vt::io::Write;
        use vt::process::{Command, Stdio};

        let mut sort = Command::new("sort")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut input = sort.stdin.take().unwrap();
        vt::spawn(move || input.write_all(b"pear\napple\n"));
        assert_eq!(sort.wait_with_output()?.stdout, b"apple\npear\n");
        // ANCHOR_END: child
        Ok(())
    })
}

#[test]
fn holding_a_stream() {
    let report = || -> io::Result<()> {
        // ANCHOR: stream
        use vt::io::Write;

        let mut out = vt::io::stderr().lock();
        write!(out, "working... ")?;
        vt::sleep(vt::time::Duration::from_millis(1));
        writeln!(out, "done")?;
        // ANCHOR_END: stream
        Ok(())
    };
    in_process(&[], move || run_on(1, report).unwrap())
        .succeeded()
        .said("working... done\n");
}
