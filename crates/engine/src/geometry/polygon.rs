//! Triangulation of flat polygons, with or without holes.

use earcut::Earcut;

use super::region::{Region, around};
use crate::math::Vector;

/// The most corners of a face that crosses itself. Clipping its ears can take cubic time.
const MOST_TANGLED: usize = 256;

/// Fills an outline, less its holes. The indices count through all the rings' points in order.
pub(super) fn fill(outline: &[[f64; 2]], holes: &[Vec<[f64; 2]>]) -> Vec<[u32; 3]> {
    let mut points = outline.to_vec();
    let mut starts = Vec::new();
    for hole in holes {
        starts.push(points.len() as u32);
        points.extend(hole);
    }
    let mut indices: Vec<u32> = Vec::new();
    Earcut::new().earcut(points.iter().copied(), &starts, &mut indices);
    // Slivers make poor bounding boxes.
    earcut::refine(&mut indices, &points);
    indices.as_chunks().0.to_vec()
}

/// The area within a ring of points, positive if they run anticlockwise.
pub fn signed_area(ring: &[[f64; 2]]) -> f64 {
    around(ring)
        .map(|(a, b)| a[0] * b[1] - a[1] * b[0])
        .sum::<f64>()
        / 2.0
}

/// Triangulates a face, which may be concave or a little warped. Emits indices of its corners.
pub fn split_face(corners: &[Vector], mut emit: impl FnMut([usize; 3])) -> Result<(), String> {
    let fan = (2..corners.len()).map(|last| [0, last - 1, last]);
    let area = |triangle: [usize; 3]| super::mesh::vector_area(&triangle.map(|at| corners[at]));
    let normal: Vector = fan.clone().map(area).sum();
    if corners.len() == 3
        || fan
            .clone()
            .all(|triangle| area(triangle).dot(&normal) >= 0.0)
    {
        fan.for_each(emit);
        return Ok(());
    }
    let axis = normal.iamax();
    let flat: Vec<_> = corners
        .iter()
        .map(|at| [at[(axis + 1) % 3], at[(axis + 2) % 3]])
        .collect();
    let triangles = if corners.len() <= MOST_TANGLED {
        Vec::from_iter(fill(&flat, &[]).iter().map(|it| it.map(|at| at as usize)))
    } else {
        let triangles = Region::new(&[flat]).and_then(|region| region.triangles());
        triangles.ok_or_else(|| {
            let count = corners.len();
            format!("a face of {count} corners crosses itself; export it as triangles")
        })?
    };
    for [a, b, c] in triangles {
        emit(if area([a, b, c]).dot(&normal) < 0.0 {
            [a, c, b]
        } else {
            [a, b, c]
        });
    }
    Ok(())
}
