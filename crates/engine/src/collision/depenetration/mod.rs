//! Depenetration: separates shapes that touch or cross by the least translations, with no rotation.
//! It allocates, so it stays off the physics thread.
//!
//! Two triangles are apart when their relative translation lies beyond one of a few planes, so no
//! mesh needs an inside. A search over those planes finds the ways to separate each pair, and the
//! translations of all the bodies are then solved together.

mod escape;
mod group;
mod least_shift;
mod piece_pair;

pub use piece_pair::{Meeting, PiecePair};

use self::group::Group;
use super::{ClearanceQuery, InstructionSet, Work};
use crate::geometry::Shape;
use crate::math::{Pose, Vector};

/// Surfaces closer than this share of the skin count as touching.
pub(crate) const TOUCHING: f64 = 1e-3;
/// The narrowest gap that depenetration leaves, as a share of the skin.
const NARROWEST: f64 = 1.0 / 256.0;
/// The work allowed to one [`Depenetrator`], about ten seconds.
const MOST_WORK: u64 = 1_000_000_000;

/// A shape where it stands.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub shape: &'a Shape,
    pub pose: Pose,
    /// Two pieces share a shift in proportion to this. A fixed one has none.
    pub mobility: f64,
}

/// Two pieces that are near each other.
#[derive(Clone, Copy, Debug)]
pub struct Neighbours {
    pub pieces: [usize; 2],
    /// As [`Depenetrator::gap`] gives it.
    pub gap: f64,
}

/// The scratch space and work budget for depenetrating one scene.
pub struct Depenetrator {
    gauge: ClearanceQuery,
    work: Work,
    skin: f64,
    /// Settles a choice between two equal ways out.
    up: Vector,
}

impl Depenetrator {
    pub fn new(skin: f64, gravity: &Vector) -> Self {
        Self {
            gauge: ClearanceQuery::new(InstructionSet::detect()),
            work: Work::capped(MOST_WORK),
            skin,
            up: (-gravity).try_normalize(0.0).unwrap_or(Vector::z()),
        }
    }

    /// The distance between two surfaces, up to a skin, and zero if they touch or cross.
    pub fn gap(&mut self, piece_pair: &PiecePair) -> f64 {
        let (shapes, poses) = (piece_pair.shapes(), piece_pair.poses());
        let mut work = Work::capped(u64::MAX);
        if (self.gauge).any_near(shapes, poses, TOUCHING * self.skin, &mut work) {
            return 0.0;
        }
        let nearest = self.gauge.measure(shapes, poses, self.skin, &mut work);
        nearest.map_or(self.skin, |nearest| nearest.distance)
    }

    /// Shifts of at most `bound` that part as many touching `pairs` as they can, and bring no
    /// other to touch. The gaps are a skin wide if there is room.
    pub fn part(&mut self, pieces: &[Piece], pairs: &[Neighbours], bound: f64) -> Vec<Vector> {
        Group::new(pieces, pairs, bound).part(self)
    }

    /// The least shift of the first shape that separates a pair, if one within `reach` is found.
    pub fn way_out(&mut self, piece_pair: &PiecePair, reach: f64) -> Option<Vector> {
        self.escapes(piece_pair, reach).first().copied()
    }

    /// Whether the work has run out, so that some ways out were not looked for.
    pub fn gave_up(&self) -> bool {
        self.work.is_spent()
    }
}

#[cfg(test)]
mod tests;
