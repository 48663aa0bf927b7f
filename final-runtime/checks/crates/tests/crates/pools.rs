//! Pools of threads. Each caller hands the pool a job that waits at a gate.

use std::sync::{Arc, OnceLock};

use final_runtime as vt;

use crate::peers::Gate;
use crate::probe::Scene;

fn rayon_with(waits: usize, adopted: bool) -> Scene {
    let (gate, pool) = (Arc::new(Gate::default()), OnceLock::new());
    let build = move || {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(waits);
        builder.build().unwrap()
    };
    gate.clone().scene(waits, move |probe| {
        let pool = pool.get_or_init(|| if adopted { vt::adopt(build) } else { build() });
        let job = || {
            gate.pass();
            vt::is_virtual()
        };
        assert_eq!(probe.wait(|| pool.install(job)), adopted);
        Ok(())
    })
}

pub(crate) fn rayon(waits: usize) -> Scene {
    rayon_with(waits, false)
}

pub(crate) fn rayon_adopted(waits: usize) -> Scene {
    rayon_with(waits, true)
}

pub(crate) fn threadpool_adopted(waits: usize) -> Scene {
    let (gate, pool) = (Arc::new(Gate::default()), OnceLock::new());
    gate.clone().scene(waits, move |probe| {
        let pool = pool.get_or_init(|| vt::adopt(|| threadpool::ThreadPool::new(waits)));
        let gate = gate.clone();
        pool.execute(move || {
            assert!(vt::is_virtual());
            gate.pass();
        });
        probe.wait(|| pool.join());
        assert_eq!(pool.panic_count(), 0);
        Ok(())
    })
}
