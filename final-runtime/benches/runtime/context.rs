//! Binding and reading a thread's context.

use std::cell::Cell;
use std::hint::black_box;

use criterion::Criterion;
use final_runtime as vt;

use crate::timing::measure;

static BOUND: vt::ScopedValue<u64> = vt::ScopedValue::new();
vt::local!(static LOCAL: Cell<u64> = const { Cell::new(0) });

pub(crate) fn values(criterion: &mut Criterion) {
    measure(criterion, "context/bind", 1, |n| {
        (0..n).map(|value| BOUND.bind(value, || 1)).sum()
    });
    measure(criterion, "context/read a scoped value", 1, |n| {
        BOUND.bind(1, || (0..n).map(|_| black_box(&BOUND).get()).sum())
    });
    measure(criterion, "context/read a local", 1, |n| {
        LOCAL.set(1);
        (0..n).map(|_| black_box(&LOCAL).get()).sum()
    });
}
