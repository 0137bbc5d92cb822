//! The straight-line approximation of part of a path, in single precision for the kernels.

use super::lanes::Lanes;
use super::triple::Triple;
use crate::collision::path::Placement;
use crate::geometry::Shape;
use crate::math::{Matrix, Vector};

/// The error of a few single-precision operations, relative to the size of their operands.
const ROUNDING: f64 = 5e-7;

/// Rounds to single precision. A value far under the rounding error is dropped, since its products
/// would be subnormal, and those take twenty times as long.
fn single(value: f64) -> f32 {
    if value.abs() < 1e-13 {
        0.0
    } else {
        value as f32
    }
}

/// An affine map.
#[derive(Clone, Copy)]
pub(super) struct Map {
    rows: [[f32; 3]; 3],
    shift: [f32; 3],
}

impl Map {
    fn new(matrix: &Matrix, shift: &Vector) -> Self {
        Self {
            rows: matrix.transpose().map(single).into(),
            shift: shift.map(single).into(),
        }
    }

    #[inline(always)]
    pub(super) fn direction<L: Lanes>(&self, vector: &Triple<L>) -> Triple<L> {
        Triple([
            vector.dot(&Triple::splat(&self.rows[0])),
            vector.dot(&Triple::splat(&self.rows[1])),
            vector.dot(&Triple::splat(&self.rows[2])),
        ])
    }

    #[inline(always)]
    pub(super) fn point<L: Lanes>(&self, point: &Triple<L>) -> Triple<L> {
        self.direction(point) + Triple::splat(&self.shift)
    }

    #[inline(always)]
    pub(super) fn triangle<L: Lanes>(&self, [a, b, c]: &[Triple<L>; 3]) -> [Triple<L>; 3] {
        [self.point(a), self.point(b), self.point(c)]
    }
}

/// The first shape moving in the frame of the second one's tree, with every point going straight
/// from its start to its end. The true path strays from this chord by at most `sag`.
#[derive(Clone, Copy)]
pub struct Chord {
    pub(super) ends: [Map; 2],
    /// Gives the middle of a point's chord.
    pub(super) middle: Map,
    /// Gives half of a point's chord.
    pub(super) travel: Map,
    /// The rotation halfway.
    pub(super) turned: Map,
    /// The axis of the turn in the first shape's frame, times the sine of half its angle.
    pub(super) spin: [f32; 3],
    /// One less the cosine of half the angle.
    pub(super) shrink: f32,
    pub(super) sag: f32,
    /// The two shapes' roundings together.
    pub(super) rounding: f32,
    /// The error of any test against the second tree's padded planes.
    pub(super) error: f32,
    /// The error of a test on the second tree's corners, which may be far away.
    pub(super) corner_error: f32,
}

impl Chord {
    /// The turn between the two ends must be well under half a revolution.
    pub fn new(shapes: [&Shape; 2], ends: [&Placement; 2], sag: f64) -> Self {
        let [from, to] = ends.map(|end| end.point(shapes[0].centre()) - shapes[1].centre());
        let [start, end] = ends.map(|end| end.rotation);
        let turn = start.transpose() * end;
        let half_cosine = (1.0 + turn.trace()).sqrt() / 2.0;
        let skew = turn - turn.transpose();
        let spin = Vector::new(skew.m32, skew.m13, skew.m21) / (4.0 * half_cosine);
        let cross = spin.cross_matrix();
        let half_turn = Matrix::identity() + cross + cross * cross / (1.0 + half_cosine);

        let rounding = shapes[0].rounding() + shapes[1].rounding();
        let error = ROUNDING * (shapes[0].radius() + from.norm().max(to.norm()) + rounding + sag);
        Self {
            ends: [Map::new(&start, &from), Map::new(&end, &to)],
            middle: Map::new(&((start + end) / 2.0), &((from + to) / 2.0)),
            travel: Map::new(&((end - start) / 2.0), &((to - from) / 2.0)),
            turned: Map::new(&(start * half_turn), &Vector::zeros()),
            spin: spin.map(single).into(),
            shrink: single(spin.norm_squared() / (1.0 + half_cosine)),
            sag: single(sag),
            rounding: rounding as f32,
            error: error as f32,
            corner_error: (error + ROUNDING * shapes[1].radius()) as f32,
        }
    }

    /// How far the true path may stray from the chord.
    pub(crate) fn sag(&self) -> f32 {
        self.sag
    }
}
