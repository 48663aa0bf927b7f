use std::io::ErrorKind;

use ch05_compensator as vt;
use vt::trace::Event;

use super::exercise::{errors_in, save};
use super::given::Disk;

support::steering!(vt);

/// Runs `work` on a virtual thread called `name`, and checks how it used the disk.
fn watched<T: Send + 'static>(
    name: &'static str,
    disk: &Disk,
    work: impl FnOnce(&Disk) -> T + Send + 'static,
) -> T {
    let theirs = disk.clone();
    let (result, trips) = run_counting(Event::Offload, name, move || work(&theirs));
    let calls = disk.calls_on_a_carrier();
    assert!(calls.is_empty(), "these blocked the carrier: {calls:?}");
    assert_eq!(trips, 1, "trips to the pool");
    result
}

mod behaviour {
    use super::*;

    #[test]
    fn reading_stays_off_the_carrier() {
        let disk = Disk::new("ERROR a\nno ERROR\nERROR b", usize::MAX);
        let errors = watched("short read", &disk, errors_in).unwrap();
        assert_eq!(errors, ["ERROR a", "ERROR b"]);
    }

    #[test]
    fn saving_stays_off_the_carrier() {
        let disk = Disk::new("old", usize::MAX);
        let lines = vec!["a".into(), "b".into()];
        watched("short save", &disk, |disk| save(disk, lines)).unwrap();
        assert_eq!(disk.text(), "a\nb\n");
    }
}

mod edge {
    use super::*;

    #[test]
    fn a_full_disk_is_reported() {
        let disk = Disk::new("", 3);
        let result = watched("full", &disk, |disk| save(disk, vec!["too long".into()]));
        let result = result.map_err(|error| error.kind());
        assert_eq!(result, Err(ErrorKind::StorageFull));
    }

    #[test]
    fn a_bad_sector_is_reported() {
        let disk = Disk::new("ERROR a\nERROR b\n", 8);
        let result = watched("bad sector", &disk, errors_in);
        assert!(result.is_err(), "half a file was passed off as {result:?}");
    }

    #[test]
    fn a_long_file_takes_one_trip_each_way() {
        let disk = Disk::new("", usize::MAX);
        let lines: Vec<_> = (0..5000).map(|n| format!("ERROR {n}")).collect();
        let copy = lines.clone();
        watched("long save", &disk, |disk| save(disk, copy)).unwrap();
        let read = watched("long read", &disk, errors_in).unwrap();
        assert!(read == lines, "the lines came back changed");
    }
}
