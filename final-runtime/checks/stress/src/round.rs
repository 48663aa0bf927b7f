//! One runtime's life: an act under the fault, an act without it, and a shutdown.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use final_runtime as vt;

use crate::actor::{Actor, Stage};
use crate::fault::{self, Fault};
use crate::resources::count_spares;
use crate::scenes::{SCENES, Scene};
use crate::totals::TOTALS;
use crate::verdict;

/// Any sixteen rounds in a row have every count from 1 to 16.
fn carriers(seed: u64, round: u64) -> usize {
    (seed.wrapping_add(round.wrapping_mul(7)) % 16 + 1) as usize
}

pub(crate) struct Round {
    carriers: usize,
    random: Rng,
}

impl Round {
    pub(crate) fn new(seed: u64, number: u64) -> Self {
        Self {
            carriers: carriers(seed, number),
            random: Rng::with_seed(Rng::with_seed(seed).u64(..) ^ number),
        }
    }

    pub(crate) fn play(mut self, fault: Fault) {
        let runtime = self.build(fault);
        verdict::watch(Some(runtime.handle()));
        let folder = tempfile::tempdir().unwrap();
        let stage = Arc::new(Stage {
            runtime: runtime.handle().clone(),
            folder: folder.path().into(),
            fault,
        });

        fault.during(&mut self.random.fork(), || self.act(&stage));
        // The same runtime must have recovered: nothing is excused now.
        self.act(&stage);

        // The metrics ask about every page of every stack, which would be millions of huge ones.
        if fault != Fault::AddressSpace {
            TOTALS.spares.add(count_spares(&runtime.metrics()));
        }
        let outcome = runtime.shutdown(Duration::MAX);
        assert!(outcome.is_clean(), "{outcome}");
        assert_eq!(stage.runtime.metrics().local_values, 0);
        verdict::watch(None);
    }

    fn build(&mut self, fault: Fault) -> vt::Runtime {
        let mut one_of = |choices: [usize; 3]| choices[self.random.usize(..3)];
        vt::Runtime::builder()
            .parallelism(self.carriers)
            .max_carriers(self.carriers + one_of([0, 1, 8]))
            .max_compensators(one_of([1, 4, 512]))
            // With a low threshold, the watchdog steps in all the time.
            .pinned_threshold(Duration::from_millis(one_of([1, 4, 20]) as u64))
            .stack_size(fault.virtual_thread_stack())
            .build()
            .unwrap()
    }

    /// Plays every scene, some of them several times over, all at once.
    fn act(&mut self, stage: &Arc<Stage>) {
        let mut scenes = Vec::new();
        for scene in SCENES {
            scenes.extend(std::iter::repeat_n(scene, self.random.usize(1..=3)));
        }
        self.random.shuffle(&mut scenes);

        let mut director = Actor::director(stage, self.random.fork());
        let mut open = |scene: &'static Scene| {
            let producer = director.spawn_on_stage(|producer| producer.lead(scene));
            (scene.name, producer)
        };
        for (name, producer) in Vec::from_iter(scenes.into_iter().map(&mut open)) {
            review(name, producer.and_then(|it| it.finish(&mut director)));
        }
    }
}

fn review(scene: &str, outcome: io::Result<()>) {
    match outcome {
        Ok(()) => TOTALS.scenes.add(1),
        Err(error) if fault::excuses(&error.to_string()) => TOTALS.faults.add(1),
        Err(error) => panic!("the scene `{scene}` failed: {error}"),
    }
}
