//! Two placed shapes: where they intersect, and the planes that separate their triangles.

use super::least_shift::Plane;
use super::{Depenetrator, Piece, TOUCHING};
use crate::collision::features::{Face, Triangle, closest, each_approach};
use crate::collision::{COINCIDENT, Work, cast_ray};
use crate::geometry::Shape;
use crate::geometry::tree::Facet;
use crate::math::{Pose, Vector, place};

/// The most pairs of triangles that a [`Meeting`] is drawn from.
const MOST_SURVEYED: usize = 100_000;

/// Two pieces, of which the first is the one that is shifted.
#[derive(Clone, Copy)]
pub struct PiecePair<'a>(pub [Piece<'a>; 2]);

/// Where two surfaces touch or cross, in the world.
#[derive(Clone, Copy, Debug)]
pub struct Meeting {
    /// A point of both, near the middle of the region.
    pub place: Vector,
    /// The least and greatest coordinates of the region.
    pub bounds: [Vector; 2],
    /// Whether a triangle passes over a skin deep through another, rather than lying on it.
    pub crosses: bool,
}

impl PiecePair<'_> {
    pub(super) fn shapes(&self) -> [&Shape; 2] {
        self.0.each_ref().map(|piece| piece.shape)
    }

    pub(super) fn poses(&self) -> [&Pose; 2] {
        self.0.each_ref().map(|piece| &piece.pose)
    }

    fn shifted(mut self, shift: &Vector) -> Self {
        self.0[0].pose.translation.vector += shift;
        self
    }

    /// In the world, unshifted.
    fn triangles(&self, facets: [Facet; 2]) -> [Triangle; 2] {
        [0, 1].map(|side| {
            let Piece { shape, pose, .. } = &self.0[side];
            shape.corners(facets[side]).map(|it| place(pose, &it))
        })
    }

    fn rounding(&self) -> f64 {
        self.0.iter().map(|piece| piece.shape.rounding()).sum()
    }

    /// The planes beyond which two triangles are apart, those with the widest gap at `shift` first.
    pub(super) fn planes(&self, [first, second]: &[Triangle; 2], shift: &Vector) -> Vec<Plane> {
        let edges = |[a, b, c]: &Triangle| [b - a, c - b, a - c];
        let mut axes = vec![closest([&first.map(|corner| corner + shift), second]).direction()];
        for triangle in [first, second] {
            let normal = Face::of(triangle).normal;
            axes.push(normal);
            axes.extend(edges(triangle).map(|edge| normal.cross(&edge)));
        }
        for ours in edges(first) {
            axes.extend(edges(second).map(|theirs| ours.cross(&theirs)));
        }
        // Points and parallel segments have no axes of their own.
        if self.rounding() > 0.0 {
            axes.extend([Vector::x(), Vector::y(), Vector::z()]);
        }
        let along = |normal: Vector| {
            let height = |corner: &Vector| normal.dot(&(corner - first[0]));
            let top = second.iter().map(height).fold(f64::MIN, f64::max);
            let bottom = first.iter().map(height).fold(f64::MAX, f64::min);
            let offset = top - bottom + self.rounding();
            Plane { normal, offset }
        };
        let axes = axes.iter().filter_map(|axis| axis.try_normalize(1e-100));
        let mut planes = Vec::from_iter(axes.flat_map(|axis| [along(axis), along(-axis)]));
        planes.sort_by(|a, b| b.gap_at(shift).total_cmp(&a.gap_at(shift)));
        planes
    }

    /// Whether a shift leaves one surface shut inside the other, and so only seems to part them.
    pub fn encloses(&self, shift: &Vector) -> bool {
        let [first, second] = self.shifted(shift).0;
        is_inside(&first, &second) || is_inside(&second, &first)
    }
}

/// Whether every one of a few rays from a corner of `inner` crosses `outer` an odd number of times.
fn is_inside(inner: &Piece, outer: &Piece) -> bool {
    let start = place(&inner.pose, &inner.shape.mesh().corners(0)[0]);
    let is_odd = |direction: Vector| {
        let next = |from: &Vector| {
            let hit = cast_ray(outer.shape, &outer.pose, from, &direction)?;
            Some(from + direction * (hit.distance + 1e-8 * outer.shape.radius()))
        };
        let hits = std::iter::successors(next(&start), next);
        hits.take(256).count() % 2 == 1
    };
    // Askew, so as not to run along the faces of machined parts.
    let mut directions = [[0.48, 0.6, 0.64], [0.8, -0.36, -0.48]]
        .map(Vector::from)
        .into_iter();
    outer.shape.rounding() == 0.0 && directions.all(|it| is_odd(it) && is_odd(-it))
}

impl Depenetrator {
    /// Up to `most` of the pairs of triangles that are within `limit` after a shift.
    pub(super) fn near(
        &mut self,
        piece_pair: &PiecePair,
        shift: &Vector,
        limit: f64,
        most: usize,
    ) -> Vec<[Triangle; 2]> {
        let (shifted, mut found) = (piece_pair.shifted(shift), Vec::new());
        // A list that was cut short would pass for proof that there are no more.
        let mut work = Work::capped(u64::MAX);
        (self.gauge).find_near(
            shifted.shapes(),
            shifted.poses(),
            limit,
            &mut work,
            |facets| {
                found.push(piece_pair.triangles(facets));
                found.len() == most
            },
        );
        // Charge for the planes that the caller will find for each pair.
        self.work
            .add(work.used + 8 * Work::EXACT * found.len() as u64);
        found
    }

    fn coincident(&self) -> f64 {
        COINCIDENT.max(TOUCHING * self.skin)
    }

    /// Where two shapes touch or cross, if they do.
    pub fn meeting(&mut self, piece_pair: &PiecePair) -> Option<Meeting> {
        let (still, limit, budget) = (Vector::zeros(), self.coincident(), self.work);
        let (mut points, mut crosses) = (Vec::new(), false);
        for triangles in self.near(piece_pair, &still, limit, MOST_SURVEYED) {
            crosses = crosses || piece_pair.planes(&triangles, &still)[0].offset > self.skin;
            let [first, second] = &triangles;
            for (edges, face) in [(first, Face::of(second)), (second, Face::of(first))] {
                points
                    .extend((0..3).filter_map(|k| face.pierced_by(&edges[k], &edges[(k + 1) % 3])));
            }
            let share =
                piece_pair.0[0].shape.rounding() / piece_pair.rounding().max(f64::MIN_POSITIVE);
            each_approach([first, second], |approach| {
                if approach.distance() < piece_pair.rounding() + 2.0 * limit {
                    points.push(approach.points[0].lerp(&approach.points[1], share));
                }
            });
        }
        self.work = budget;
        let one = *points.first()?;
        let bounds = (points.iter()).fold([one; 2], |[low, high], it| [low.inf(it), high.sup(it)]);
        let off_centre = |point: &Vector| (2.0 * point - bounds[0] - bounds[1]).norm_squared();
        let place = (points.into_iter()).min_by(|a, b| off_centre(a).total_cmp(&off_centre(b)))?;
        Some(Meeting {
            place,
            bounds,
            crosses,
        })
    }
}
