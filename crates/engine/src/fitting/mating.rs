//! Finds the triangles of two shapes that face each other in a fit, and how deep they overlap.

use std::collections::BTreeMap;

use arrayvec::ArrayVec;

use super::ROUNDING;
use super::faceting::{Faceting, unit_normal};
use crate::collision::features::{Triangle, closest, crossing};
use crate::collision::{COINCIDENT, ClearanceQuery, Work};
use crate::geometry::{Shape, vector_area};
use crate::math::{Pose, Vector, place};

/// The cosine between the normals of triangles that mate is under this.
const FACING: f64 = -0.85;
/// That between two walls of one hole can be.
const OPPOSITE: f64 = -0.3;

/// One shape of a pair.
pub(super) struct Side<'a> {
    pub(super) shape: &'a Shape,
    pub(super) faceting: &'a Faceting,
    /// Whether its triangles face into its material.
    pub(super) is_flipped: bool,
}

impl<'a> Side<'a> {
    pub(super) fn new(shape: &'a Shape, faceting: &'a Faceting, is_flipped: bool) -> Self {
        Self {
            shape,
            faceting,
            is_flipped,
        }
    }

    /// Wound to face outwards.
    pub(super) fn corners(&self, triangle: usize) -> Triangle {
        let [a, b, c] = self.shape.mesh().corners(triangle);
        if self.is_flipped {
            [a, c, b]
        } else {
            [a, b, c]
        }
    }

    pub(super) fn normal(&self, triangle: usize) -> Vector {
        unit_normal(&self.corners(triangle))
    }

    fn sag(&self, triangle: usize) -> f64 {
        f64::from(self.faceting.sags[triangle]) * if self.is_flipped { -1.0 } else { 1.0 }
    }
}

/// A triangle that faces the other shape or touches it. Lengths are in metres.
#[derive(Clone, Copy)]
pub(super) struct Mate {
    /// How far the other shape reaches behind it. It is negative for a gap.
    pub(super) depth: f64,
    /// The overlap that faceting explains.
    pub(super) slack: f64,
    /// How much deeper the overlap can get as the parts turn.
    pub(super) turning: f64,
    /// A point of it that the other shape covers, in its own frame. One that only touches has none.
    pub(super) covered: Option<Vector>,
}

/// The mating faces of two shapes.
#[derive(Default)]
pub(super) struct Mating {
    /// For each shape, by triangle.
    pub(super) mates: [BTreeMap<usize, Mate>; 2],
    pub(super) depth: f64,
    /// The deepest overlap beyond what faceting explains.
    pub(super) interference: f64,
    pub(super) most_slack: f64,
}

impl Mating {
    /// Looks at the triangles within `reach` of each other. Those with more room than their slack
    /// and the `play` do not mate.
    pub(super) fn find(
        sides: &[Side; 2],
        drawn: &Pose,
        [reach, play]: [f64; 2],
        query: &mut ClearanceQuery,
        work: &mut Work,
    ) -> Self {
        let (mut mating, shapes) = (Self::default(), sides.each_ref().map(|it| it.shape));
        query.find_near(shapes, [drawn, &Pose::identity()], reach, work, |facets| {
            let triangles = [0, 1].map(|it| shapes[it].tree().triangle(facets[it]));
            mating.add(sides, drawn, triangles, play);
            false
        });
        mating
    }

    fn add(&mut self, sides: &[Side; 2], drawn: &Pose, triangles: [usize; 2], play: f64) {
        let first = sides[0].corners(triangles[0]).map(|it| place(drawn, &it));
        let second = sides[1].corners(triangles[1]);
        let sags = [0, 1].map(|it| sides[it].sag(triangles[it]));
        let slack = sags[0].abs() + sags[1].abs();
        let mates = overlap(&first, &second).filter(|&(depth, _)| depth > -slack - play);
        let mate = match mates {
            Some((depth, point)) => Mate {
                depth,
                slack,
                turning: -sags[0].min(0.0) - sags[1].min(0.0),
                covered: Some(point),
            },
            None if touch([&first, &second]) => Mate {
                depth: 0.0,
                slack: 0.0,
                turning: 0.0,
                covered: None,
            },
            None => return,
        };
        self.depth = self.depth.max(mate.depth);
        self.interference = self.interference.max(mate.depth - mate.slack);
        self.most_slack = self.most_slack.max(mate.slack);
        let in_first = |point: Vector| drawn.inverse_transform_point(&point.into()).coords;
        for (side, covered) in [(0, mate.covered.map(in_first)), (1, mate.covered)] {
            let known = self.mates[side]
                .entry(triangles[side])
                .or_insert(Mate { covered, ..mate });
            *known = Mate {
                depth: known.depth.max(mate.depth),
                slack: known.slack.max(mate.slack),
                turning: known.turning.max(mate.turning),
                covered: known.covered.or(covered),
            };
        }
    }

    /// The count of mates and the sum of their depths, which grow as more of the overlap is found.
    pub(super) fn extent(&self) -> (usize, f64) {
        let mates = || self.mates.iter().flat_map(BTreeMap::values);
        (mates().count(), mates().map(|it| it.depth).sum())
    }

    /// The triangles of a side that bear on the other shape and have one opposite that does too,
    /// each with its normal and a covered point. A seat has none opposite.
    pub(super) fn walls(&self, index: usize, side: &Side) -> Vec<(usize, Vector, Vector)> {
        let bearing = self.mates[index].iter().filter_map(|(&triangle, mate)| {
            let point = mate
                .covered
                .filter(|_| mate.depth > -mate.slack - ROUNDING)?;
            Some((triangle, side.normal(triangle), point))
        });
        let mut walls = Vec::from_iter(bearing);
        let mut directions = Vec::<Vector>::new();
        for (_, normal, _) in &walls {
            if directions.iter().all(|known| known.dot(normal) < 0.95) {
                directions.push(*normal);
            }
        }
        walls.retain(|(_, normal, _)| directions.iter().any(|it| it.dot(normal) < OPPOSITE));
        walls
    }

    pub(super) fn grips(&self, sides: &[Side; 2]) -> bool {
        self.hollow(sides).is_some()
    }

    /// The side whose walls face each other, if one shape grips the other.
    pub(super) fn hollow(&self, sides: &[Side; 2]) -> Option<usize> {
        let walls = self.walls(0, &sides[0]);
        let middle = walls.iter().map(|it| it.2).sum::<Vector>() / walls.len() as f64;
        let outward = walls.iter().map(|(triangle, normal, point)| {
            vector_area(&sides[0].corners(*triangle)).norm() * normal.dot(&(point - middle))
        });
        let first_is_solid = outward.sum::<f64>() > 0.0;
        (!walls.is_empty()).then_some(usize::from(first_is_solid))
    }
}

fn touch(triangles: [&Triangle; 2]) -> bool {
    crossing(triangles).is_some() || closest(triangles).squared < (10.0 * COINCIDENT).powi(2)
}

/// For two triangles that face each other, how far the second reaches behind the first where it
/// covers it, and the middle of that part.
fn overlap(first: &Triangle, second: &Triangle) -> Option<(f64, Vector)> {
    let normal = unit_normal(first);
    (normal.dot(&unit_normal(second)) < FACING).then_some(())?;
    let mut polygon = ArrayVec::<Vector, 12>::from_iter(*second);
    for corner in 0..3 {
        let inward = normal
            .cross(&(first[(corner + 1) % 3] - first[corner]))
            .normalize();
        // Triangles that only share a border do not cover each other.
        let inside = |point: &Vector| inward.dot(&(point - first[corner])) - COINCIDENT;
        let before = std::mem::take(&mut polygon);
        for (from, to) in before.iter().zip(before.iter().cycle().skip(1)) {
            let (start, end) = (inside(from), inside(to));
            polygon.extend((start > 0.0).then_some(*from));
            polygon.extend((start * end < 0.0).then(|| from.lerp(to, start / (start - end))));
        }
    }
    let depths = polygon.iter().map(|point| normal.dot(&(first[0] - point)));
    let middle = polygon.iter().sum::<Vector>() / polygon.len() as f64;
    Some((depths.reduce(f64::max)?, middle))
}
