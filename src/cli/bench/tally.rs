//! The benchmark's counters and timing histograms.

use std::collections::BTreeMap;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;
use tangere_engine::world::{BodyId, Profile};
use tangere_scene::scene::Scene;
use tangere_scene::simulation::{BodyHandle, Simulation, Tick};

/// An hour, in ns.
const LONGEST: u64 = 3_600_000_000_000;

pub(super) struct Tally {
    pub(super) cpu: Durations,
    pub(super) wall: Durations,
    /// Of the wakes from sleep. A tick that follows an overrun has none.
    pub(super) lateness: Durations,
    /// The processor time of the tissue's steps, and the seconds that each stands for.
    pub(super) tissue: Durations,
    pub(super) tissue_period: f64,
    pub(super) ticks: u64,
    pub(super) exhausted: u64,
    pub(super) rolled_back: u64,
    /// For each tool, the ticks in which it bore on something.
    pub(super) touching: Vec<u64>,
    pub(super) work: BTreeMap<[BodyId; 2], u64>,
    /// The work of each stage and the passes, in all ticks together.
    pub(super) stages: Profile,
    /// The tick that took the most work.
    pub(super) heaviest: Profile,
}

pub(super) struct Durations(Histogram<u64>);

/// In µs.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct Percentiles {
    pub(super) p50: f64,
    pub(super) p99: f64,
    pub(super) p999: f64,
    pub(super) max: f64,
}

impl Tally {
    pub(super) fn new(scene: &Scene) -> Self {
        Self {
            cpu: Durations::new(),
            wall: Durations::new(),
            lateness: Durations::new(),
            tissue: Durations::new(),
            tissue_period: 0.0,
            ticks: 0,
            exhausted: 0,
            rolled_back: 0,
            touching: vec![0; scene.tools().len()],
            work: BTreeMap::new(),
            stages: Profile::default(),
            heaviest: Profile::default(),
        }
    }

    pub(super) fn count(&mut self, scene: &Scene, simulation: &Simulation, tick: Tick) {
        self.ticks += 1;
        self.exhausted += u64::from(tick.exhausted);
        self.rolled_back += u64::from(tick.rolled_back);
        for (ticks, tool) in self.touching.iter_mut().zip(scene.tools()) {
            let touches = simulation.contacts(BodyHandle(tool.body)) > 0;
            *ticks += u64::from(touches || simulation.world().moves_a_contact(tool.grip));
        }
        let profile = simulation.world().profile();
        self.stages.passes += profile.passes;
        for (sum, work) in self.stages.work.iter_mut().zip(profile.work) {
            *sum += work;
        }
        self.heaviest =
            std::cmp::max_by_key(self.heaviest, profile, |it| it.work.iter().sum::<u64>());
        for mut pair in simulation.world().pair_work().filter(|pair| pair.work > 0) {
            pair.bodies.sort_unstable();
            *self.work.entry(pair.bodies).or_default() += pair.work;
        }
    }
}

impl Durations {
    fn new() -> Self {
        Self(Histogram::new_with_max(LONGEST, 3).expect("the bounds are valid"))
    }

    pub(super) fn record(&mut self, duration: Duration) {
        self.0.saturating_record(duration.as_nanos() as u64);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn percentiles(&self) -> Percentiles {
        let [p50, p99, p999, max] =
            [0.5, 0.99, 0.999, 1.0].map(|share| self.0.value_at_quantile(share) as f64 / 1e3);
        Percentiles {
            p50,
            p99,
            p999,
            max,
        }
    }
}
