//! Reading and writing a log, from a virtual thread.

use std::io::{self, BufRead, BufReader, BufWriter, Write};

use ch05_compensator as vt;

use super::given::Disk;

/// The lines of the file that start with "ERROR".
pub fn errors_in(disk: &Disk) -> io::Result<Vec<String>> {
    let disk = disk.clone();
    // FAULT
    // `lines` reads nothing until it is asked, so the asking must be in the job too.
    vt::blocking(move || {
        let mut errors = Vec::new();
        for line in BufReader::new(disk.open()?).lines() {
            let line = line?;
            if line.starts_with("ERROR") {
                errors.push(line);
            }
        }
        Ok(errors)
    })
    //| let lines = vt::blocking(move || disk.open().map(|file| BufReader::new(file).lines()))?;
    //| let mut errors = Vec::new();
    //| for line in lines {
    //|     let line = line?;
    //|     if line.starts_with("ERROR") {
    //|         errors.push(line);
    //|     }
    //| }
    //| Ok(errors)
    // END
}

/// Replaces the file with `lines`.
pub fn save(disk: &Disk, lines: Vec<String>) -> io::Result<()> {
    let disk = disk.clone();
    // FAULT
    vt::blocking(move || {
        let mut file = BufWriter::new(disk.create()?);
        for line in lines {
            writeln!(file, "{line}")?;
        }
        // Dropping the writer would write the rest too, but would hide an error.
        file.flush()
    })
    //| vt::blocking(move || -> io::Result<_> {
    //|     let mut file = BufWriter::new(disk.create()?);
    //|     for line in lines {
    //|         writeln!(file, "{line}")?;
    //|     }
    //|     Ok(file)
    //| })?;
    //| Ok(())
    // END
}
