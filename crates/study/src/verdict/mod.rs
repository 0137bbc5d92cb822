//! The verdict on a part's path: each obstacle's least clearance, with its time and place.

mod encounter;

use std::collections::BTreeMap;

use rayon::prelude::*;
use tangere_engine::collision::Clearance;
use tangere_engine::math::Vector;

use self::encounter::Encounter;
use crate::assembly::{new_query, ordered};
use crate::timeline::Timeline;

/// The samples in a plot of clearance.
const SAMPLES: usize = 240;

/// The closest that the part comes to one other body.
#[derive(Clone, Debug)]
pub struct Obstacle {
    /// The slots of the part, or of one that is welded to it, and of the obstacle.
    pub pair: [usize; 2],
    pub name: String,
    /// In metres. It is zero if they touch or cross.
    pub clearance: f64,
    pub time: f64,
    /// The nearest points of the part and of the obstacle, in the world.
    pub points: [Vector; 2],
    pub crosses: bool,
    /// Whether the part starts on it.
    pub is_seat: bool,
    /// From when it counts. A seat that the part never leaves has no such time.
    pub counts_from: Option<f64>,
}

/// Whether a path keeps a margin.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub part: usize,
    pub name: String,
    /// When the path begins and ends.
    pub span: [f64; 2],
    pub margin: f64,
    /// Those that it crosses, by time, and then the nearest first. Seats that it never leaves come last.
    pub obstacles: Vec<Obstacle>,
}

impl Obstacle {
    fn counts(&self) -> bool {
        self.crosses || self.counts_from.is_some()
    }

    fn rank(&self) -> (u8, f64) {
        match (self.crosses, self.counts()) {
            (true, _) => (0, self.time),
            (_, true) => (1, self.clearance),
            _ => (2, self.clearance),
        }
    }

    /// What is remarkable about it, if anything.
    pub fn finding(&self, margin: f64) -> &'static str {
        match (
            self.crosses,
            self.fails(margin),
            self.is_seat,
            self.counts(),
        ) {
            (true, ..) => "crosses",
            (_, true, ..) => "too near",
            (_, _, true, true) => "the seat, once left",
            (_, _, true, false) => "the seat, never left",
            _ => "",
        }
    }

    pub fn fails(&self, margin: f64) -> bool {
        self.crosses || self.counts() && self.clearance < margin
    }
}

/// Each pair of the part, or of one that is welded to it, and a body that may be in its way.
fn encounters(timeline: &Timeline, part: usize) -> Vec<Encounter<'_>> {
    let assembly = &timeline.assembly;
    let (movers, span) = (assembly.with_welded(&[part]), timeline.span(part));
    let others = assembly.parts.keys().filter(|it| !movers.contains(it));
    let pairs = others.flat_map(|&other| movers.iter().map(move |&mover| [mover, other]));
    let pairs =
        pairs.filter(|&it| !assembly.spares(it) && !assembly.jointed.contains(&ordered(it)));
    let encounter = |pair: [usize; 2]| {
        let span = timeline.present(pair[1], span)?;
        Some(Encounter::new(timeline, pair, span))
    };
    pairs.filter_map(encounter).collect()
}

/// By name, the time from which each body counts for a part's clearance. One that never does is missing.
pub fn counting_times(timeline: &Timeline, part: usize) -> BTreeMap<String, f64> {
    let (mut times, mut query) = (BTreeMap::new(), new_query());
    for encounter in encounters(timeline, part) {
        if let Some(time) = encounter.departure(&mut query).1 {
            let name = timeline.assembly.name(encounter.pair[1]).to_owned();
            times.entry(name).or_insert(time);
        }
    }
    times
}

impl Verdict {
    /// Follows a part's path exactly, with no physics. Gives `None` if told not to `go_on`.
    pub fn of(
        timeline: &Timeline,
        part: usize,
        margin: f64,
        go_on: &(dyn Fn() -> bool + Sync),
    ) -> Option<Self> {
        let judged = encounters(timeline, part).into_par_iter();
        let judged = judged.map_init(new_query, |query, it| go_on().then(|| it.judge(query)));
        let mut obstacles = judged.collect::<Option<Vec<_>>>()?;
        obstacles.sort_by(|a, b| {
            let (a, b) = (a.rank(), b.rank());
            a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
        });
        let mut seen = std::collections::HashSet::new();
        obstacles.retain(|it| seen.insert(it.name.clone()));
        Some(Self {
            part,
            name: timeline.assembly.name(part).to_owned(),
            span: timeline.span(part),
            margin,
            obstacles,
        })
    }

    pub fn passes(&self) -> bool {
        !self.obstacles.iter().any(|it| it.fails(self.margin))
    }

    /// The obstacles that count, the gravest first.
    pub fn tight_spots(&self) -> impl Iterator<Item = &Obstacle> {
        self.obstacles.iter().filter(|it| it.counts())
    }

    /// One sentence, with each name as `quoted` writes it.
    pub fn summary(&self, quoted: impl Fn(&str) -> String) -> String {
        let part = quoted(&self.name);
        let Some(worst) = self.tight_spots().next() else {
            return format!("{part} has nothing in its way");
        };
        let (other, when) = (quoted(&worst.name), format!("at {:.3} s", worst.time));
        let [clearance, margin] = [worst.clearance, self.margin].map(millimetres);
        match (worst.crosses, self.passes()) {
            (true, _) => format!("{part} crosses {other} {when}"),
            (_, true) => format!(
                "{part} clears everything; the nearest is {other}, by {clearance} mm {when}"
            ),
            _ => format!(
                "{part} passes {other} by {clearance} mm {when}, and the margin is {margin} mm"
            ),
        }
    }

    /// Over the path, the distance to the nearest obstacle that counts by then, with its name.
    pub fn clearances<'a>(&'a self, timeline: &Timeline) -> Vec<(f64, Clearance, &'a str)> {
        let [from, to] = self.span;
        let even = (0..=SAMPLES).map(|it| from + (to - from) * it as f64 / SAMPLES as f64);
        let mut times = Vec::from_iter(even.chain(self.tight_spots().take(20).map(|it| it.time)));
        times.sort_by(f64::total_cmp);
        times.dedup();
        let sample = |query: &mut _, time: f64| {
            let mut nearest: Option<(f64, Clearance, &str)> = None;
            for obstacle in self.tight_spots() {
                let limit = nearest.map_or(f64::INFINITY, |it| it.1.distance);
                let counts = obstacle.counts_from.is_some_and(|it| it <= time)
                    && timeline.present(obstacle.pair[1], [time; 2]).is_some();
                if counts && obstacle.clearance < limit {
                    let found = encounter::measure(timeline, query, obstacle.pair, time, limit);
                    nearest = found.map(|it| (time, it, &*obstacle.name)).or(nearest);
                }
            }
            nearest
        };
        let samples = times.into_par_iter().map_init(new_query, sample);
        samples.flatten().collect()
    }
}

/// A length in metres, as millimetres to the micrometre.
pub fn millimetres(length: f64) -> String {
    format!("{:.3}", 1e3 * length)
}
