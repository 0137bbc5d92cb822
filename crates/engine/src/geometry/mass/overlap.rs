//! The mass that is counted more than once where solids overlap, found along a grid of rays.

use std::collections::BTreeMap;

use super::Moments;
use crate::geometry::mesh::vector_area;
use crate::geometry::winding::{Owned, height_above, scattered};
use crate::math::Vector;

/// Rays along each side of the grid. At the most, the excess is right to about a thousandth.
const RAYS: [usize; 2] = [16, 256];
/// There are fewer rays if they would be tested against more triangles than this.
const MOST_TESTS: f64 = 8e6;
/// With more solids than this, their boxes are not compared pair by pair.
const MOST_COMPARED: usize = 1024;

type Bounds = [Vector; 2];

/// At a density of 1, for faces that face out.
pub(super) fn excess(faces: impl Iterator<Item = Owned> + Clone) -> Moments {
    let mut moments = Moments::default();
    let Some([low, high]) = shared_bounds(faces.clone()) else {
        return moments;
    };
    // From here on, the grid is the unit square.
    let size = Vector::new(high.x - low.x, high.y - low.y, 1.0);
    let faces = faces.map(|(_, face)| face.map(|corner| (corner - low).component_div(&size)));
    let faces = faces.filter_map(|face| {
        let [from, to] = bounds(&face).map(|it| it.xy().map(|it| it.clamp(0.0, 1.0)));
        ((to - from).min() > 0.0).then_some((face, from, to))
    });
    let cover: f64 = (faces.clone().map(|(_, from, to)| (to - from).product())).sum();
    let side = ((MOST_TESTS / cover).sqrt() as usize).clamp(RAYS[0], RAYS[1]);
    let start = |ray: usize| {
        let [x, y] = scattered(ray * ray % 65_521);
        Vector::new((ray / side) as f64 + x, (ray % side) as f64 + y, 0.0) / side as f64
    };

    // Each ray, a height, and the change there in how many solids it is within.
    let mut crossings = Vec::new();
    for (face, from, to) in faces {
        let [from, to] =
            [from, to].map(|it| it.map(|it| ((it * side as f64) as usize).min(side - 1)));
        let change = if vector_area(&face).z < 0.0 { 1 } else { -1 };
        for ray in (from.x..=to.x).flat_map(|row| row * side + from.y..=row * side + to.y) {
            crossings.extend(height_above(&face, &start(ray)).map(|it| (ray as u32, it, change)));
        }
    }
    crossings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let area = size.product() / (side * side) as f64;
    for ray in crossings.chunk_by(|a, b| a.0 == b.0) {
        // One that has passed through a gap tells nothing.
        if ray.iter().map(|it| it.2).sum::<i32>() != 0 {
            continue;
        }
        let (foot, mut depth) = (low + start(ray[0].0 as usize).component_mul(&size), 0);
        for pair in ray.windows(2) {
            depth += pair[0].2;
            let length = pair[1].1 - pair[0].1;
            let mass = f64::from(depth - depth.clamp(0, 1)) * area * length;
            let middle = foot + Vector::z() * (pair[0].1 + length / 2.0);
            moments.mass += mass;
            moments.first += middle * mass;
            moments.second += middle * middle.transpose() * mass;
            moments.second.m33 += mass * length * length / 12.0;
        }
    }
    moments
}

fn bounds([a, b, c]: &[Vector; 3]) -> Bounds {
    [a.inf(b).inf(c), a.sup(b).sup(c)]
}

fn around(one: Bounds, other: Bounds) -> Bounds {
    [one[0].inf(&other[0]), one[1].sup(&other[1])]
}

/// A box around every place that the boxes of two solids share.
fn shared_bounds(faces: impl Iterator<Item = Owned>) -> Option<Bounds> {
    let mut boxes = BTreeMap::new();
    for (solid, face) in faces {
        let own = boxes.entry(solid).or_insert(bounds(&face));
        *own = around(*own, bounds(&face));
    }
    let boxes = Vec::from_iter(boxes.into_values());
    if boxes.len() > MOST_COMPARED {
        return boxes.into_iter().reduce(around);
    }
    let pairs = (0..boxes.len()).flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
    let shared = pairs.map(|pair| {
        let [one, other] = pair.map(|at| boxes[at]);
        [one[0].sup(&other[0]), one[1].inf(&other[1])]
    });
    (shared.filter(|[low, high]| (high - low).min() > 1e-12 * (high - low).max())).reduce(around)
}
