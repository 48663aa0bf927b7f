//! I/O beside std's. `cases` is compiled twice, as the parity tests are: for std, on
//! OS threads, and for this crate, on one carrier.

#![allow(clippy::duplicate_mod)]

mod case;

use criterion::Criterion;

use crate::timing::runtime;

#[path = "."]
mod on_std {
    use std::{fs, io, net, os, process, thread};
    pub(super) mod cases;
}

#[path = "."]
mod on_vt {
    use final_runtime::{self as thread, fs, io, net, os, process};
    pub(super) mod cases;
}

pub(crate) fn beside_std(criterion: &mut Criterion) {
    let runtime = runtime(1);
    let pairs = on_std::cases::all().into_iter().zip(on_vt::cases::all());
    for ((name, sizes, theirs), (_, _, ours)) in pairs {
        for size in sizes {
            criterion.bench_function(&format!("io/{name}, {size}, std"), |bencher| {
                bencher.iter_custom(|rounds| theirs(size, rounds));
            });
            criterion.bench_function(&format!("io/{name}, {size}, vt"), |bencher| {
                bencher.iter_custom(|rounds| runtime.run(|| ours(size, rounds)));
            });
        }
    }
}
