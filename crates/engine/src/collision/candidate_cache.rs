//! Caches a sweep's candidate triangle pairs, so that later sweeps in the tick skip the trees.
//!
//! A tree descent lists every pair of triangles that comes within a margin of its path. Another
//! path that stays within that margin can hit only those pairs.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::path::{Path, Placement};
use crate::geometry::Shape;
use crate::math::{Matrix, Vector};

/// With a longer list than this, any slack costs more than a second descent.
const CROWDED: usize = 256;
/// The most slack, in resting gaps,
const SLACK: f64 = 25.0;
/// and the share of it that is kept from one tick to the next.
const MEMORY: f64 = 0.998;

/// The list that a pair of shapes last made, and the path that it holds for. No list outlives a
/// tick, so none is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CandidateCache {
    /// The generation of the sweeper's list that `range` points into.
    #[serde(skip)]
    generation: u64,
    pub(super) range: Range<usize>,
    #[serde(skip)]
    ends: [Placement; 2],
    /// Pairs that are not listed stay this far apart along the chord between `ends`.
    pub(super) margin: f64,
    /// How far recent paths have strayed from the ones before them.
    slack: f64,
}

/// The difference of two placements, scaled so that its length is a distance.
struct Shift(Vector, Matrix);

impl Shift {
    fn new(shape: &Shape, from: &Placement, to: &Placement) -> Self {
        Self(
            to.point(shape.centre()) - from.point(shape.centre()),
            (to.rotation - from.rotation) * shape.radius(),
        )
    }

    fn dot(&self, other: &Self) -> f64 {
        self.0.dot(&other.0) + self.1.dot(&other.1) / 2.0
    }
}

/// A bound on how much a matrix stretches any vector, close for a difference of rotations.
fn stretch(matrix: &Matrix) -> f64 {
    let squared = matrix.tr_mul(matrix);
    (squared * squared).norm().sqrt().sqrt()
}

impl CandidateCache {
    /// How far any point of the first shape strays from the listed path, if there is a list.
    pub(super) fn deviation(&self, generation: u64, shape: &Shape, path: &Path) -> Option<f64> {
        if self.generation != generation {
            return None;
        }
        let whole = Shift::new(shape, &self.ends[0], &self.ends[1]);
        let [start, end] = path.ends.each_ref().map(|end| {
            let shift = Shift::new(shape, &self.ends[0], end);
            let time =
                (shift.dot(&whole) / whole.dot(&whole).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
            (shift.0 - whole.0 * time).norm() + stretch(&(shift.1 - whole.1 * time))
        });
        Some(start.max(end) + path.sag(1.0))
    }

    /// Updates the slack from a sweep's deviation, which is `None` for the tick's first.
    pub(super) fn slack(&mut self, deviation: Option<f64>, rest: f64) -> f64 {
        let most = rest * SLACK * f64::from(self.range.len() <= CROWDED);
        self.slack = match deviation {
            Some(deviation) if deviation <= most => self.slack.max(1.5 * deviation),
            Some(_) => self.slack,
            None => MEMORY * self.slack,
        };
        self.slack = self.slack.min(most);
        self.slack
    }

    pub(super) fn open(&mut self, generation: u64, range: Range<usize>, path: &Path, margin: f64) {
        *self = Self {
            generation,
            range,
            ends: path.ends,
            margin,
            slack: self.slack,
        };
    }
}
