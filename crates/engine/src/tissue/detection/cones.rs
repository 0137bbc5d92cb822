//! Normal cones, which prove that the triangles around a vertex do not touch each other.
//!
//! A narrow cone proves nothing about the triangles of a grid cell, which may be of different
//! sheets. Those around one vertex are connected, and they are cleared on three conditions: they
//! close around it, they go round it once, and seen along the cone's axis each stays taller than
//! the reach throughout the move. Their shadows then tile a star, in which features with no common
//! vertex are at least one triangle's height apart.

use std::hint::select_unpredictable;

use wide::f32x4;

use super::topology::{Corner, Topology};

/// Bounds the rounding of any length, as a share of the largest coordinate.
const ROUNDING: f32 = 32.0 * f32::EPSILON;

/// One vector for each of four triangles.
type Vectors = [f32x4; 3];

fn difference(to: &Vectors, from: &Vectors) -> Vectors {
    [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
}

/// The longest of three sides.
#[inline]
fn longest(a: &Vectors, b: &Vectors, c: &Vectors) -> f32x4 {
    let squared = |[x, y, z]: Vectors| x * x + y * y + z * z;
    let (ab, bc, ca) = (difference(b, a), difference(c, b), difference(a, c));
    squared(ab)
        .fast_max(squared(bc))
        .fast_max(squared(ca))
        .sqrt()
}

#[derive(Clone, Default)]
pub(super) struct Cones {
    /// Each triangle's unit normal, and last the product with it that a unit axis must exceed.
    facings: Vec<[f32x4; 4]>,
}

impl Cones {
    /// Lists the vertices whose triangles might come within `reach` of each other. `paths` has the
    /// two ends of each vertex's move.
    pub(super) fn find_folds(
        &mut self,
        topology: &Topology,
        paths: &[[f32x4; 2]],
        reach: f32,
        folds: &mut Vec<u32>,
    ) {
        let widen = |size: f32x4, [from, to]: &[f32x4; 2]| size.fast_max(from.abs() + to.abs());
        let size = paths.iter().fold(f32x4::ZERO, widen).reduce_max();
        self.face(&topology.ranked, paths, reach + ROUNDING * size);
        let facings = self.facings.as_flattened();
        let is_clear = |vertex: u32| {
            let (fan, centre) = (topology.fan(vertex), paths[vertex as usize][0]);
            let (mut low, mut high) = (f32x4::splat(f32::MAX), f32x4::splat(f32::MIN));
            let mut turns = f32x4::ZERO;
            for corner in fan {
                let facing = facings[corner.triangle as usize];
                (low, high) = (low.fast_min(facing), high.fast_max(facing));
                let is_beyond = |k: usize| paths[corner.others[k] as usize][0].simd_gt(centre);
                turns += is_beyond(0) & !is_beyond(1) & f32x4::ONE;
            }
            // With the axis in a plane of the coordinates, turns are crossings of that plane.
            let [x, y, z, _] = (low + high).abs().to_array();
            let level = select_unpredictable(z < x.min(y), 2, usize::from(y < x));
            let axis = (low + high) * FLATTENED[level];
            let axis = axis + DOWN * (axis * axis).reduce_add().sqrt();
            let is_tall = |it: &Corner| (facings[it.triangle as usize] * axis).reduce_add() > 0.0;
            // The box round the normals usually settles all of them at once.
            let are_tall = (low * axis).fast_min(high * axis).reduce_add() > 0.0;
            topology.enclosed[vertex as usize]
                && turns.as_array()[level] == 1.0
                && (are_tall || fan.iter().all(is_tall))
        };
        folds.extend((0..paths.len() as u32).filter(|&vertex| !is_clear(vertex)));
    }

    fn face(&mut self, triangles: &[[u32; 3]], paths: &[[f32x4; 2]], reach: f32) {
        let (fours, rest) = triangles.as_chunks::<4>();
        let last = (!rest.is_empty()).then(|| [0, 1, 2, 3].map(|k| rest[k % rest.len()]));
        self.facings.clear();
        for four in fours.iter().chain(&last) {
            let corner = |k: usize| {
                let path = |lane: usize| &paths[four[lane][k] as usize];
                let (a, b, c, d) = (path(0), path(1), path(2), path(3));
                let [x, y, z, _] = f32x4::transpose([a[0], b[0], c[0], d[0]]);
                let [u, v, w, _] = f32x4::transpose([a[1], b[1], c[1], d[1]]);
                ([x, y, z], [u - x, v - y, w - z])
            };
            let (a, b, c) = (corner(0), corner(1), corner(2));
            // No edge changes by more than `change`, which bounds how far the normal can stray.
            let (edge, change) = (longest(&a.0, &b.0, &c.0), longest(&a.1, &b.1, &c.1));
            let least = change * (edge + edge + change) + (edge + change) * reach;
            let ([x, y, z], [u, v, w]) = (difference(&b.0, &a.0), difference(&c.0, &a.0));
            let [x, y, z] = [y * w - z * v, z * u - x * w, x * v - y * u];
            let scale = f32x4::ONE / ((x * x + y * y + z * z).sqrt() + 1e-12);
            self.facings.push(f32x4::transpose([
                x * scale,
                y * scale,
                z * scale,
                least * scale,
            ]));
        }
    }
}

const FLATTENED: [f32x4; 3] = [
    f32x4::from_array([0.0, 1.0, 1.0, 0.0]),
    f32x4::from_array([1.0, 0.0, 1.0, 0.0]),
    f32x4::from_array([1.0, 1.0, 0.0, 0.0]),
];
const DOWN: f32x4 = f32x4::from_array([0.0, 0.0, 0.0, -1.0]);
