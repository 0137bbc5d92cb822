//! How far a mesh's facets stray from the round faces that they stand for.

use crate::geometry::{Sets, TriangleMesh, for_each_edge, vector_area};
use crate::math::Vector;

/// Facets of one round face meet at no more than this angle: a circle has at least twelve sides.
pub(super) const GENTLE: f64 = 0.53;
/// A smaller angle, in radians, is the rounding of a flat face.
const FLAT: f64 = 1e-3;
/// Their widths differ by no more than this factor, unlike those of a face and its chamfer,
const ALIKE: f64 = 3.0;
/// and the face has at least this many bends, unlike a roof.
const FEWEST_BENDS: u32 = 6;
/// Allows for facets that are not quite even.
const UNEVEN: f64 = 1.1;

pub(super) const NO_NEIGHBOUR: u32 = u32::MAX;

/// By triangle.
pub(super) struct Faceting {
    /// The chord error, in metres. It is negative on a hollow face.
    pub(super) sags: Vec<f32>,
    /// The triangle across each edge.
    pub(super) neighbours: Vec<[u32; 3]>,
    /// The largest chord error.
    pub(super) most: f64,
    pub(super) is_open: bool,
}

pub(super) fn unit_normal(corners: &[Vector; 3]) -> Vector {
    vector_area(corners).try_normalize(0.0).unwrap_or_default()
}

impl Faceting {
    pub(super) fn of(mesh: &TriangleMesh) -> Self {
        let count = mesh.triangles.len();
        let (mut sags, mut bends) = (vec![0.0_f32; count], vec![0; count]);
        let (mut neighbours, mut faces) = (vec![[NO_NEIGHBOUR; 3]; count], Sets::new(count));
        let mut is_open = false;
        for_each_edge(mesh, |sides| {
            is_open |= sides.len() == 1;
            let [one, other] = sides else { return };
            for (side, across) in [(one, other), (other, one)] {
                neighbours.as_flattened_mut()[side.index as usize] = across.triangle() as u32;
            }
            let triangles = [one.triangle(), other.triangle()];
            let [first, second] = triangles.map(|it| vector_area(&mesh.corners(it)));
            let angle = first.cross(&second).norm().atan2(first.dot(&second));
            let [from, to] = one.edge.map(|end| mesh.vertices[end as usize]);
            let widths = [first, second].map(|area| 2.0 * area.norm() / (to - from).norm());
            let narrower = widths[0].min(widths[1]);
            let is_bend =
                (FLAT..GENTLE).contains(&angle) && widths[0].max(widths[1]) <= ALIKE * narrower;
            if is_bend || angle < FLAT {
                faces.join(triangles[0], triangles[1]);
            }
            if is_bend {
                let rise = first.dot(&(mesh.vertices[other.opposite as usize] - from));
                let sag = -rise.signum() * UNEVEN * angle * narrower / 8.0;
                triangles.iter().for_each(|&it| sags[it] += sag as f32);
                bends[triangles[0]] += 1;
            }
        });
        let mut totals = vec![0; count];
        (0..count).for_each(|it| totals[faces.find(it)] += bends[it]);
        for (triangle, sag) in sags.iter_mut().enumerate() {
            *sag *= f32::from(totals[faces.find(triangle)] >= FEWEST_BENDS);
        }
        Self {
            most: f64::from(sags.iter().fold(0.0, |most, it| it.abs().max(most))),
            sags,
            neighbours,
            is_open,
        }
    }
}
