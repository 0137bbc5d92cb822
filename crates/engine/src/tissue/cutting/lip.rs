//! Places the copies of a node that a cut has split, so that the cut's walls open without crossing.

use crate::math::Vector;
use crate::tissue::element::six_volume;
use crate::tissue::soft_mesh::SoftMesh;

/// A copy slides by at most this share of its half of the edge.
const MOST_SLIDE: f64 = 0.25;
/// Off its edge a copy may leave the old surface, so it moves only this share as far.
const SIDESTEP: f64 = 0.25;
const MAX_TRIES: usize = 32;

/// An element that the copy is a corner of.
pub(super) struct StarElement {
    pub(super) index: usize,
    pub(super) corner: usize,
    /// If the element has a face on the cut, the corner opposite that face.
    pub(super) apex: Option<usize>,
}

/// The rest and current positions of the copy of `node` that moves towards `end`, `depth` from the
/// seam along `normal`. It stays put if no direction opens all its walls.
pub(super) fn lip(
    soft_mesh: &SoftMesh,
    [node, end]: [usize; 2],
    star: &[StarElement],
    (normal, depth): (Vector, f64),
) -> [Vector; 2] {
    let along = soft_mesh.positions[end] - soft_mesh.positions[node];
    let share = (depth / along.dot(&normal).abs()).min(MOST_SLIDE);
    // As much of a step as leaves every element half its volume.
    let limited = |places: &[Vector], step: Vector| {
        let allowed = |member: &StarElement| {
            let mut corners = soft_mesh.elements[member.index].corners(places);
            let whole = six_volume(&corners);
            corners[member.corner] += step;
            let lost = whole - six_volume(&corners);
            if whole > 0.0 && lost > 0.0 {
                whole / lost / 2.0
            } else {
                1.0
            }
        };
        places[node] + step * star.iter().map(allowed).fold(1.0, f64::min)
    };
    let inward = |member: &StarElement| {
        let corners = soft_mesh.elements[member.index].corners(&soft_mesh.positions);
        let [a, b, c] = crate::geometry::TetrahedralMesh::faces([0, 1, 2, 3])[member.apex?]
            .map(|corner| corners[corner as usize]);
        (c - a).cross(&(b - a)).try_normalize(0.0)
    };
    let walls: Vec<Vector> = star.iter().filter_map(inward).collect();
    let crossed = |way: &Vector| walls.iter().find(|wall| wall.dot(way) <= 0.0);
    let mut step = along * share;
    if crossed(&step).is_some() {
        // The perceptron rule finds a direction inside all the walls, if their cone is wide.
        let mut way: Vector = walls.iter().sum();
        for _ in 0..MAX_TRIES {
            way += crossed(&way).copied().unwrap_or_default();
        }
        let found = way.try_normalize(0.0).filter(|way| crossed(way).is_none());
        step = found.unwrap_or_default() * (SIDESTEP * depth);
    }
    [
        limited(
            &soft_mesh.rest,
            (soft_mesh.rest[end] - soft_mesh.rest[node]) * share,
        ),
        limited(&soft_mesh.positions, step),
    ]
}
