//! Where a fit's holding force acts: a few points on the walls of its hole.

use arrayvec::ArrayVec;
use serde::{Deserialize, Serialize};

use super::mating::{Mating, Side};
use crate::collision::features::nearest_on_triangle;
use crate::collision::{MOST_HOLDS, ShapePair, Work};
use crate::math::{Pose, Vector, place};

/// The points are taken this share of the way from the corners of the walls to their middles.
const INSET: f64 = 0.05;

/// Places on the walls of a fit's hole, spread so that some hold at any depth.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holds {
    /// Which of the two shapes has the hole.
    pub side: usize,
    /// Each with the wall's normal, in that shape's frame.
    pub points: ArrayVec<[Vector; 2], MOST_HOLDS>,
    /// A point holds while the other shape is within this many metres of it.
    pub reach: f64,
}

impl Holds {
    pub(super) fn new(index: usize, side: &Side, mating: &Mating, play: f64) -> Self {
        let mut choices = Vec::new();
        for (triangle, normal, covered) in mating.walls(index, side) {
            let corners = side.corners(triangle);
            let covered = nearest_on_triangle(&covered, &corners).0;
            let ends = corners.map(|corner| corner.lerp(&covered, INSET));
            choices.extend([covered].iter().chain(&ends).map(|&point| [point, normal]));
        }
        let mut points = ArrayVec::<[Vector; 2], MOST_HOLDS>::from_iter(choices.first().copied());
        while !points.is_full() {
            let room = |[point, _]: &[Vector; 2]| {
                let distances = points.iter().map(|[known, _]| (known - point).norm());
                distances.fold(f64::INFINITY, f64::min)
            };
            match choices.iter().max_by(|a, b| room(a).total_cmp(&room(b))) {
                Some(&next) if room(&next) > 0.0 => points.push(next),
                _ => break,
            }
        }
        Self {
            side: index,
            points,
            reach: mating.depth + 3.0 * (mating.most_slack + play),
        }
    }

    /// Each point that the other shape is at, with its normal, in the world. The pair's shapes are
    /// the true ones, with the hole's second and at `pose`.
    pub(crate) fn engaged(
        &self,
        shape_pair: &ShapePair,
        pose: &Pose,
        work: &mut Work,
    ) -> [Option<[Vector; 2]>; MOST_HOLDS] {
        std::array::from_fn(|index| {
            let [point, normal] = self.points.get(index)?;
            let is_engaged = shape_pair.first_faces(point, normal, self.reach, work);
            is_engaged.then(|| [place(pose, point), pose.rotation * normal])
        })
    }
}
