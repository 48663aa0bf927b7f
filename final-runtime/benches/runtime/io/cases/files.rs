//! Files and directories.

use std::path::Path;
use std::time::Duration;

use super::fs::{self, File};
use super::io::{self, Read, Seek, Write};
use super::os::unix::fs::{FileExt, chown, chroot, symlink};
use crate::io::case::{CALLS, Case, time, with_file};

const FILE: [usize; 2] = [4096, 4 << 20];

pub(super) const CASES: &[Case] = &[
    ("fs read", FILE, read),
    ("fs open and read", FILE, open_and_read),
    ("fs read_at", FILE, read_at),
    ("fs write", FILE, write),
    ("fs write_at", FILE, write_at),
    ("fs copy", FILE, copy),
    ("fs metadata", FILE, metadata),
    ("fs read_dir", [4, 1000], read_dir),
    ("fs sync_all", CALLS, |calls, rounds| {
        on_file(calls, rounds, |_, file| file.sync_all())
    }),
    ("fs lock_shared", CALLS, |calls, rounds| {
        on_file(calls, rounds, |_, file| {
            file.lock_shared().and(file.unlock())
        })
    }),
    ("fs exists and symlink_metadata", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, _| {
            fs::exists(path).and(fs::symlink_metadata(path)).map(drop)
        })
    }),
    ("fs read_to_string", FILE, |size, rounds| {
        with_file(size, |path| time(rounds, || fs::read_to_string(path)))
    }),
    // It fails, as it must, but only after the same trip to the kernel.
    ("fs chroot to a file", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, _| chroot(path).or(Ok(())))
    }),
    ("fs seek, write and sync", FILE, write_and_sync),
    ("fs set_len", FILE, |size, rounds| {
        on_file(1, rounds, |_, file| {
            file.set_len(size as u64).and(file.set_len(0))
        })
    }),
    ("fs lock", CALLS, |calls, rounds| {
        on_file(calls, rounds, |_, file| file.lock().and(file.unlock()))
    }),
    ("fs canonicalize", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, _| fs::canonicalize(path).map(drop))
    }),
    ("fs set attributes", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, file| {
            fs::set_permissions(path, file.metadata()?.permissions())?;
            file.set_modified(std::time::UNIX_EPOCH)?;
            chown(path, None, None)
        })
    }),
    ("fs link, rename and remove", CALLS, |calls, rounds| {
        on_file(calls, rounds, |path, _| {
            let [link, moved] = ["link", "moved"].map(|name| path.with_extension(name));
            symlink(path, &link)?;
            fs::hard_link(fs::read_link(&link)?, &moved)?;
            fs::rename(&link, &moved)?;
            fs::remove_file(moved)
        })
    }),
    (
        "fs create and remove directories",
        [1, 64],
        |depth, rounds| {
            on_file(1, rounds, |path, _| {
                let top = path.with_extension("tree");
                fs::create_dir_all(top.join("d/".repeat(depth)))?;
                fs::remove_dir_all(top)
            })
        },
    ),
];

fn on_file(calls: usize, rounds: u64, call: impl Fn(&Path, &File) -> io::Result<()>) -> Duration {
    with_file(0, |path| {
        let file = File::create(path).unwrap();
        time(rounds * calls as u64, || call(path, &file))
    })
}

fn write_and_sync(size: usize, rounds: u64) -> Duration {
    let contents = vec![2; size];
    on_file(1, rounds, |_, mut file| {
        file.rewind()?;
        file.write_all(&contents)?;
        file.sync_data()
    })
}

fn read(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| time(rounds, || fs::read(path)))
}

fn open_and_read(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        time(rounds, || File::open(path)?.read_to_end(&mut Vec::new()))
    })
}

fn read_at(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        let (file, mut buf) = (File::open(path).unwrap(), vec![0; size]);
        time(rounds, || file.read_exact_at(&mut buf, 0))
    })
}

fn write(size: usize, rounds: u64) -> Duration {
    let contents = vec![2; size];
    with_file(0, |path| {
        time(rounds, || {
            fs::write(path, &contents).and_then(|()| fs::remove_file(path))
        })
    })
}

fn write_at(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        let (file, buf) = (File::create(path).unwrap(), vec![2; size]);
        time(rounds, || file.write_all_at(&buf, 0))
    })
}

fn copy(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| {
        let copy = path.with_extension("copy");
        time(rounds, || {
            fs::copy(path, &copy).and_then(|_| fs::remove_file(&copy))
        })
    })
}

fn metadata(size: usize, rounds: u64) -> Duration {
    with_file(size, |path| time(rounds, || fs::metadata(path)))
}

fn read_dir(entries: usize, rounds: u64) -> Duration {
    with_file(0, |path| {
        for entry in 1..entries {
            fs::hard_link(path, path.with_extension(entry.to_string())).unwrap();
        }
        time(rounds, || {
            fs::read_dir(path.parent().unwrap()).map(Iterator::count)
        })
    })
}
