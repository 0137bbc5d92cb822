//! Sinks a shape's mating faces into its material, keeping its triangles and how they join.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::faceting::{GENTLE, NO_NEIGHBOUR};
use super::mating::{Mate, Side};
use crate::geometry::{Sets, TriangleMesh};
use crate::math::Vector;

/// Reliefs are whole numbers of this many metres, so that equal fits are seen to be.
const STEP: f64 = 2.5e-7;
/// A relief goes on over a face until its normal has turned by this cosine, about two degrees.
const SAME_FACE: f64 = 0.9994;
/// A vertex on a knife's edge moves at most this many times its faces' relief.
const FARTHEST: f64 = 4.0;
const SWEEPS: usize = 40;

fn neighbours(side: &Side, triangle: usize) -> impl Iterator<Item = usize> {
    let across = side.faceting.neighbours[triangle].into_iter();
    across
        .filter(|&it| it != NO_NEIGHBOUR)
        .map(|it| it as usize)
}

/// Each triangle that is relieved, in order, and by how many steps.
pub(super) fn depths(side: &Side, mates: &BTreeMap<usize, Mate>, play: f64) -> Vec<(u32, u32)> {
    // A round face is relieved evenly, by the deepest of its facets, so that it stays round.
    let count = side.faceting.neighbours.len();
    let mut faces = Sets::new(count);
    for &triangle in mates.keys() {
        let normal = side.normal(triangle);
        for other in neighbours(side, triangle).filter(|it| mates.contains_key(it)) {
            if side.normal(other).dot(&normal) > GENTLE.cos() {
                faces.join(triangle, other);
            }
        }
    }
    let mut deepest = HashMap::<usize, f64>::new();
    for (&triangle, mate) in mates {
        let known = deepest.entry(faces.find(triangle)).or_insert(f64::MIN);
        *known = known.max(mate.depth + mate.turning);
    }
    let mut seeds = Vec::from_iter(mates.iter().map(|(&triangle, mate)| {
        let own = mate.depth + 2.0 * mate.slack + mate.turning;
        let relief = deepest[&faces.find(triangle)].min(own) + play;
        // The offset keeps a relief that is a whole number of steps from gaining one by rounding.
        ((relief / STEP - 0.1).ceil() as u32, triangle)
    }));

    // The parts may slide, so the relief goes on beyond where they overlap now.
    seeds.sort_unstable_by(|a, b| b.cmp(a));
    let mut steps = vec![0; count];
    for (relief, seed) in seeds {
        let (normal, mut pending) = (side.normal(seed), vec![seed]);
        while let Some(triangle) = pending.pop() {
            if steps[triangle] < relief && side.normal(triangle).dot(&normal) > SAME_FACE {
                steps[triangle] = relief;
                pending.extend(neighbours(side, triangle));
            }
        }
    }
    (0..).zip(steps).filter(|&(_, steps)| steps > 0).collect()
}

/// A vertex must move at least `depth` against `normal`.
struct Demand {
    normal: Vector,
    depth: f64,
}

/// The mesh with its triangles sunk by their `reliefs`.
pub(super) fn relieved(side: &Side, reliefs: &[(u32, u32)]) -> TriangleMesh {
    let mut mesh = side.shape.mesh().clone();
    let mut depths = vec![0.0; mesh.triangles.len()];
    let mut sunk = vec![0.0_f64; mesh.vertices.len()];
    for &(triangle, steps) in reliefs {
        let depth = STEP * f64::from(steps);
        depths[triangle as usize] = depth;
        for vertex in mesh.triangles[triangle as usize] {
            sunk[vertex as usize] = sunk[vertex as usize].max(depth);
        }
    }
    let mut demands = BTreeMap::<u32, Vec<Demand>>::new();
    for &(triangle, _) in reliefs {
        let triangle = triangle as usize;
        for (vertex, demand) in overtaken(side, triangle, depths[triangle], &sunk) {
            demands.entry(vertex).or_default().push(demand);
        }
    }
    // A face that is not relieved still must not grow.
    for (triangle, corners) in mesh.triangles.iter().enumerate() {
        for &vertex in corners.iter().filter(|&&it| sunk[it as usize] > 0.0) {
            let (normal, depth) = (side.normal(triangle), depths[triangle]);
            (demands.entry(vertex).or_default()).push(Demand { normal, depth });
        }
    }
    for (vertex, mut demands) in demands {
        mesh.vertices[vertex as usize] += least_shift(&mut demands);
    }
    mesh
}

/// The vertices of small features, such as a chamfer, that a triangle passes as it sinks by `depth`.
/// They go with it, or they would be left standing in the way.
fn overtaken(side: &Side, triangle: usize, depth: f64, sunk: &[f64]) -> Vec<(u32, Demand)> {
    let (mesh, normal) = (side.shape.mesh(), side.normal(triangle));
    let corners = side.corners(triangle);
    let (mut found, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), vec![triangle]);
    while let Some(next) = pending.pop() {
        let mut goes_on = next == triangle;
        for vertex in mesh.triangles[next] {
            let point = mesh.vertices[vertex as usize];
            let behind = normal.dot(&(corners[0] - point));
            let is_near = |corner: &Vector| (corner - point).norm() < 2.0 * depth;
            let is_passed = sunk[vertex as usize] < depth / 2.0
                && (0.0..depth).contains(&behind)
                && corners.iter().any(is_near);
            if is_passed {
                let depth = depth - behind;
                found.push((vertex, Demand { normal, depth }));
            }
            goes_on |= is_passed;
        }
        if goes_on {
            pending.extend(neighbours(side, next).filter(|&it| seen.insert(it)));
        }
    }
    found
}

/// A short shift that meets the demands, by cyclic projection. Where they conflict, the deepest win.
fn least_shift(demands: &mut [Demand]) -> Vector {
    demands.sort_by(|a, b| a.depth.total_cmp(&b.depth));
    let most = demands.iter().fold(0.0, |most, it| it.depth.max(most));
    // Starting between the outermost normals keeps the vertices of a round face evenly spaced.
    let deepest = || demands.iter().filter(|it| it.depth > 0.9 * most);
    let farthest = |from: Vector| {
        let normals = deepest().map(|it| it.normal);
        normals
            .min_by(|a, b| a.dot(&from).total_cmp(&b.dot(&from)))
            .unwrap_or(from)
    };
    let one = farthest(deepest().map(|it| it.normal).sum());
    let mut shift = (one + farthest(one)).try_normalize(1e-9).unwrap_or(one) * -most;
    for demand in (0..SWEEPS).flat_map(|_| &*demands) {
        shift -= demand.normal * (demand.depth + demand.normal.dot(&shift)).max(0.0);
    }
    shift.cap_magnitude(FARTHEST * most)
}
