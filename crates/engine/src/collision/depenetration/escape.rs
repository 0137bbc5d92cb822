//! Finds the shortest translations that separate one pair of shapes, by branch and bound.

use std::collections::BTreeMap;

use super::group::Link;
use super::least_shift::{LeastShifts, Plane, Wall};
use super::{Depenetrator, NARROWEST, PiecePair};
use crate::math::Vector;

/// The most regions that the exact search looks into for a way out, and then for others.
const MOST_REGIONS: [usize; 2] = [1500, 24];
const MOST_ESCAPES: usize = 4;
/// A region is split by the most telling of this many pairs of triangles.
const SAMPLE: usize = 24;
/// Planes within about a milliradian of each other count as one.
const PARALLEL: f64 = 1.0 - 1e-6;
/// How many directions are tried when the exact search gives up.
const DIRECTIONS: usize = 128;

impl Depenetrator {
    /// A few different separating translations, the best first.
    pub(super) fn escapes(&mut self, piece_pair: &PiecePair, reach: f64) -> Vec<Vector> {
        let gap = NARROWEST * self.skin;
        let mut escapes = (self.search(piece_pair, gap, reach))
            .unwrap_or_else(|proven| self.search_by_sampling(piece_pair, gap, proven, reach));
        if escapes.len() > 1 {
            let up = self.up * (piece_pair.0[0].mobility - piece_pair.0[1].mobility).signum();
            let cost = |shift: &Vector| shift.norm() - 1e-3 * up.dot(shift);
            escapes.sort_by_cached_key(|shift| (piece_pair.encloses(shift), cost(shift).to_bits()));
        }
        escapes
    }

    /// Branch and bound over convex regions of shifts, nearest first. The error is the distance
    /// within which it had proved that there is no way out, when it gave up.
    fn search(&mut self, piece_pair: &PiecePair, gap: f64, reach: f64) -> Result<Vec<Vector>, f64> {
        let mut regions = BTreeMap::from([((0, 0), LeastShifts::new(vec![1.0, 0.0]))]);
        let (mut escapes, mut left, mut made) = (Vec::<Vector>::new(), MOST_REGIONS[0], 0);
        while let Some((_, mut rest)) = regions.pop_first() {
            let shift = rest.shifts[0];
            if left == 0 || escapes.len() == MOST_ESCAPES || self.work.is_spent() {
                return if escapes.is_empty() {
                    Err(shift.norm())
                } else {
                    Ok(escapes)
                };
            }
            left -= 1;
            if escapes
                .iter()
                .any(|it| it.dot(&shift) > 0.9 * it.norm_squared())
            {
                continue;
            }
            let Some(exits) = self.exits(piece_pair, &shift, gap, reach) else {
                escapes.push(shift);
                left = left.min(MOST_REGIONS[1]);
                continue;
            };
            for plane in exits {
                let (wall, mut region) = (
                    Wall {
                        pieces: [0, 1],
                        plane,
                        gap,
                    },
                    rest.clone(),
                );
                region.walls.push(wall);
                rest.walls.push(wall.reversed());
                if region.solve(reach, &mut self.work).is_some() {
                    made += 1;
                    regions.insert((region.shifts[0].norm().to_bits(), made), region);
                }
            }
        }
        Ok(escapes)
    }

    /// Planes within reach, beyond one of which any way out lies. `None` if `shift` is one.
    fn exits(
        &mut self,
        piece_pair: &PiecePair,
        shift: &Vector,
        gap: f64,
        reach: f64,
    ) -> Option<Vec<Plane>> {
        let exits = |triangles| {
            let mut distinct = Vec::<Plane>::new();
            for plane in piece_pair.planes(&triangles, shift) {
                let is_new = |it: &Plane| it.normal.dot(&plane.normal) < PARALLEL;
                if plane.offset + gap <= reach && distinct.iter().all(is_new) {
                    distinct.push(plane);
                }
            }
            distinct
        };
        // Few exits, all far away, rule out the most.
        let worth = |exits: &Vec<Plane>| match exits.first() {
            Some(nearest) => (gap - nearest.gap_at(shift)) / exits.len() as f64,
            None => f64::MAX,
        };
        let near = self.near(piece_pair, shift, Link::ENOUGH * gap, SAMPLE);
        (near.into_iter().map(exits)).max_by(|a, b| worth(a).total_cmp(&worth(b)))
    }

    /// The fallback for deeply crossed meshes: tries ever longer shifts in all directions, and
    /// shortens the first that are clear.
    fn search_by_sampling(
        &mut self,
        piece_pair: &PiecePair,
        gap: f64,
        proven: f64,
        reach: f64,
    ) -> Vec<Vector> {
        let axes = (piece_pair.poses().into_iter()).flat_map(|pose| {
            (0..6).map(|k| pose.rotation * Vector::ith(k / 2, [1.0, -1.0][k % 2]))
        });
        let directions = Vec::from_iter(axes.chain((0..DIRECTIONS).map(spiral)));
        let (mut length, mut clear) = (proven.max(gap), Vec::new());
        while clear.is_empty() && length < 1.2 * reach && !self.work.is_spent() {
            length *= 1.2;
            let shifts = directions.iter().map(|direction| direction * length);
            let is_clear = |shift: &Vector| self.near(piece_pair, shift, gap, 1).is_empty();
            clear.extend(shifts.filter(is_clear).take(MOST_ESCAPES));
        }
        let shortened = clear
            .into_iter()
            .map(|it| self.shorten(piece_pair, gap, it));
        shortened.filter(|shift| shift.norm() <= reach).collect()
    }

    /// Slides a way out along the surfaces, for as long as that shortens it.
    fn shorten(&mut self, piece_pair: &PiecePair, gap: f64, mut shift: Vector) -> Vector {
        for _ in 0..24 {
            let mut least = LeastShifts::new(vec![1.0, 0.0]);
            let mut link = [Link::new(*piece_pair, [0, 1], shift, gap)];
            if self
                .settle(&mut least, &mut link, shift.norm() - gap)
                .is_none()
            {
                break;
            }
            shift = least.shifts[0];
        }
        shift
    }
}

/// One of [`DIRECTIONS`] that are spread evenly, by the golden angle.
fn spiral(index: usize) -> Vector {
    let height = 1.0 - (2 * index + 1) as f64 / DIRECTIONS as f64;
    let (sine, cosine) = (2.399_963_23 * index as f64).sin_cos();
    let radius = (1.0 - height * height).sqrt();
    Vector::new(radius * cosine, radius * sine, height)
}
