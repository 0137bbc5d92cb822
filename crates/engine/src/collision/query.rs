//! Clearance queries: the least distance between two shapes at rest.

use super::cull::{Candidate, Chord, Descent, InstructionSet, MOST_AT_ONCE};
use super::features::{closest, crossing};
use super::{Placement, ShapePair, Work};
use crate::geometry::Shape;
use crate::geometry::tree::Facet;
use crate::math::{Pose, Vector, place};

/// The least distance between two surfaces: zero when they touch or cross.
#[derive(Clone, Copy, Debug)]
pub struct Clearance {
    pub distance: f64,
    /// The nearest point of each surface, in the world.
    pub points: [Vector; 2],
}

/// The least distance between two placed shapes, if it is below `limit`. This allocates, and its
/// work has no cap.
pub fn clearance(shapes: [&Shape; 2], poses: [&Pose; 2], limit: f64) -> Option<Clearance> {
    ClearanceQuery::new(InstructionSet::detect()).measure(
        shapes,
        poses,
        limit,
        &mut Work::capped(u64::MAX),
    )
}

/// Preallocated space for measuring clearance.
pub struct ClearanceQuery {
    instructions: InstructionSet,
    pub(super) descent: Descent,
    pub(super) list: Vec<Candidate>,
}

impl ClearanceQuery {
    pub fn new(instructions: InstructionSet) -> Self {
        Self {
            instructions,
            descent: Descent::new(instructions),
            list: Vec::with_capacity(MOST_AT_ONCE),
        }
    }

    /// As [`clearance`], but if the work runs out the answer is only the least found so far.
    pub fn measure(
        &mut self,
        shapes: [&Shape; 2],
        poses: [&Pose; 2],
        limit: f64,
        work: &mut Work,
    ) -> Option<Clearance> {
        let placement = Placement::new(poses);
        let shape_pair = ShapePair {
            instructions: self.instructions,
            shapes,
            placement,
        };
        let chord = Chord::new(shapes, [&placement; 2], 0.0);
        let mut best = between(&shape_pair, [Facet::default(); 2]);
        self.descent.restart();
        while best.distance > 0.0 && !self.descent.is_finished() && !work.is_spent() {
            self.list.clear();
            let margin = best.distance.min(limit) as f32;
            self.descent
                .resume(shapes, &chord, margin, &mut self.list, 1, work);
            for pair in &self.list {
                if f64::from(pair.gap) < best.distance {
                    work.add(2 * Work::EXACT);
                    let found = between(&shape_pair, pair.facets);
                    best = if found.distance < best.distance {
                        found
                    } else {
                        best
                    };
                }
            }
        }
        best.points = best.points.map(|point| place(poses[1], &point));
        (best.distance < limit).then_some(best)
    }

    /// Whether the surfaces come within `limit`. If the work runs out, false proves nothing.
    pub(crate) fn any_near(
        &mut self,
        shapes: [&Shape; 2],
        poses: [&Pose; 2],
        limit: f64,
        work: &mut Work,
    ) -> bool {
        self.find_near(shapes, poses, limit, work, |_| true)
    }

    /// Offers the pairs of triangles that are within `limit`, and returns whether one was accepted.
    pub(crate) fn find_near(
        &mut self,
        shapes: [&Shape; 2],
        poses: [&Pose; 2],
        limit: f64,
        work: &mut Work,
        mut accept: impl FnMut([Facet; 2]) -> bool,
    ) -> bool {
        let shape_pair = ShapePair {
            instructions: self.instructions,
            shapes,
            placement: Placement::new(poses),
        };
        let chord = Chord::new(shapes, [&shape_pair.placement; 2], 0.0);
        self.descent.restart();
        while !self.descent.is_finished() && !work.is_spent() {
            self.list.clear();
            self.descent
                .resume(shapes, &chord, limit as f32, &mut self.list, 1, work);
            for pair in self.list.iter().filter(|it| f64::from(it.gap) < limit) {
                work.add(2 * Work::EXACT);
                if between(&shape_pair, pair.facets).distance < limit && accept(pair.facets) {
                    return true;
                }
            }
        }
        false
    }
}

/// The clearance of two triangles, in the second shape's frame.
fn between(shape_pair: &ShapePair, facets: [Facet; 2]) -> Clearance {
    let [first, second] = shape_pair.triangles(facets);
    if let Some(point) = crossing([&first, &second]) {
        return Clearance {
            distance: 0.0,
            points: [point; 2],
        };
    }
    let approach = closest([&first, &second]);
    let [ours, theirs] = shape_pair
        .shapes
        .map(|shape| approach.direction() * shape.rounding());
    Clearance {
        distance: (approach.distance() - shape_pair.rounding()).max(0.0),
        points: [approach.points[0] - ours, approach.points[1] + theirs],
    }
}
