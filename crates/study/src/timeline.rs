//! How the parts of an assembly move over time.

use std::collections::BTreeMap;

use tangere_engine::collision::Move;
use tangere_engine::math::{Pose, Twist, Vector, pose};

use crate::assembly::Assembly;

/// A pose at a time, in seconds.
pub type Keyframe = (f64, Pose);

/// One part's motion. Between two keyframes its pivot goes straight, and it turns steadily.
#[derive(Clone, Debug, Default)]
pub struct Track {
    /// In order of time. There is at least one.
    pub keyframes: Vec<Keyframe>,
    /// The part's frame in the one that the keyframes place, if it is carried by another part.
    pub carried: Option<Pose>,
    /// When it comes and when it goes, unless it is there throughout.
    pub life: Option<[f64; 2]>,
}

/// An assembly in motion.
pub struct Timeline {
    pub assembly: Assembly,
    /// A part with no track stands still.
    pub tracks: BTreeMap<usize, Track>,
    /// Whether the keyframes are the ticks of a run that the physics kept apart. Nothing is then
    /// known of the way between two of them, except that it crossed nothing.
    pub is_recorded: bool,
}

/// The motion from one pose to another, about the frame's origin.
pub fn motion(from: &Pose, to: &Pose) -> Move {
    Move {
        start: *from,
        pivot: from.translation.vector,
        step: Twist::between(from, to),
    }
}

/// The same motion, for a body whose frame is `offset` in the one that moves.
pub fn carrying(motion: &Move, offset: &Pose) -> Move {
    Move {
        start: motion.start * offset,
        ..*motion
    }
}

/// No point within `reach` of the pivot goes farther.
pub fn travel(step: &Twist, reach: f64) -> f64 {
    step.linear.norm() + step.angular.norm() * reach
}

pub fn shifted(at: &Pose, by: Vector) -> Pose {
    pose(at.translation.vector + by, at.rotation)
}

impl Track {
    pub fn of(keyframes: Vec<Keyframe>) -> Self {
        Self {
            keyframes,
            ..Self::default()
        }
    }

    /// It stands at its first pose before that time, and at its last after.
    fn frame_at(&self, time: f64, is_stepped: bool) -> Pose {
        let reached = self.keyframes.partition_point(|it| it.0 <= time);
        let from = &self.keyframes[reached.saturating_sub(1)];
        match self.keyframes.get(reached) {
            Some(to) if reached > 0 && !is_stepped => {
                motion(&from.1, &to.1).at((time - from.0) / (to.0 - from.0))
            }
            _ => from.1,
        }
    }
}

impl Timeline {
    /// Parts that follow keyframes, and carry what is welded to them.
    pub fn of_paths(assembly: Assembly, paths: BTreeMap<usize, Vec<Keyframe>>) -> Self {
        let mut tracks = BTreeMap::new();
        for (&slot, keyframes) in &paths {
            let frame = &assembly.parts[&slot].pose;
            for welded in assembly.with_welded(&[slot]) {
                let carried =
                    (welded != slot).then(|| frame.inv_mul(&assembly.parts[&welded].pose));
                if welded == slot || !paths.contains_key(&welded) {
                    let track = Track::of(keyframes.clone());
                    tracks.insert(welded, Track { carried, ..track });
                }
            }
        }
        Self {
            assembly,
            tracks,
            is_recorded: false,
        }
    }

    pub fn pose(&self, slot: usize, time: f64) -> Pose {
        self.motion(slot, [time; 2]).start
    }

    /// A part's motion between two times that have none of its keyframes between them.
    pub fn motion(&self, slot: usize, times: [f64; 2]) -> Move {
        let Some(track) = self.tracks.get(&slot) else {
            let still = &self.assembly.parts[&slot].pose;
            return motion(still, still);
        };
        let [from, to] = times.map(|time| track.frame_at(time, self.is_recorded));
        carrying(&motion(&from, &to), &track.carried.unwrap_or_default())
    }

    /// When a part's path begins and ends.
    pub fn span(&self, slot: usize) -> [f64; 2] {
        let Some(Track {
            keyframes, life, ..
        }) = self.tracks.get(&slot)
        else {
            return [0.0; 2];
        };
        life.unwrap_or([keyframes[0].0, keyframes[keyframes.len() - 1].0])
    }

    /// The part of a `span` for which a part is there, if any.
    pub fn present(&self, slot: usize, span: [f64; 2]) -> Option<[f64; 2]> {
        let life = self
            .tracks
            .get(&slot)
            .and_then(|it| it.life)
            .unwrap_or(span);
        Some([span[0].max(life[0]), span[1].min(life[1])]).filter(|it| it[0] <= it[1])
    }

    /// The ends of a `span`, and between them the times of some parts' keyframes, in order.
    pub fn times(&self, slots: &[usize], [from, to]: [f64; 2]) -> Vec<f64> {
        let tracks = slots.iter().filter_map(|slot| self.tracks.get(slot));
        let inner = tracks.flat_map(|it| &it.keyframes).map(|it| it.0);
        let mut times = Vec::from_iter(inner.filter(|&it| from < it && it < to).chain([from, to]));
        times.sort_by(f64::total_cmp);
        times.dedup();
        times
    }
}
