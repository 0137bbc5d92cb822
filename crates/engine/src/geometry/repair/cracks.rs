//! Closes mesh cracks that rounding opened, by snapping nearby vertices of open edges.

use std::collections::HashMap;

use crate::geometry::TriangleMesh;
use crate::math::Vector;

/// The widest crack, as a share of the mesh's size: the last digit of seven.
const WIDEST: f64 = 1e-6;
/// The same as a share of the open edges beside it, which spares fine detail on a large part.
const WIDEST_BESIDE: f64 = 0.01;
/// How many vertices of one cell are compared, which bounds the work.
const MOST_RIVALS: usize = 16;

/// Moves each end of an open edge onto an earlier one that all but coincides, and counts them.
pub(super) fn close(mesh: &mut TriangleMesh, open: &[[u32; 2]]) -> usize {
    if open.is_empty() {
        return 0;
    }
    let [low, high] = mesh.bounds();
    let widest = WIDEST * (high - low).max();
    let mut reach = vec![None; mesh.vertices.len()];
    for [from, to] in open.iter().map(|edge| edge.map(|end| end as usize)) {
        let beside = WIDEST_BESIDE * (mesh.vertices[from] - mesh.vertices[to]).norm();
        for end in [from, to] {
            reach[end] = Some(beside.min(reach[end].unwrap_or(widest)));
        }
    }
    // Cells are so much wider than a crack that few vertices need look beyond their own.
    let cell = |point: Vector| ((point - low) / (16.0 * widest)).map(|it| (it + 0.37) as i32);
    // Each cell's last vertex, from which the others are chained.
    let (mut last, mut earlier) = (HashMap::new(), vec![None; reach.len()]);
    let mut targets = Vec::from_iter(0..reach.len() as u32);
    let mut snapped = 0;
    for (index, point) in mesh.vertices.iter().enumerate() {
        let Some(own) = reach[index] else { continue };
        let [from, to] = [-own, own].map(|by| cell(point.add_scalar(by)));
        let cells = (from.x..=to.x).flat_map(|x| (from.y..=to.y).map(move |y| (x, y)));
        let cells = cells.flat_map(|(x, y)| (from.z..=to.z).map(move |z| [x, y, z]));
        let mut rivals = cells.flat_map(|cell| {
            let chain = std::iter::successors(last.get(&cell).copied(), |&at| earlier[at as usize]);
            chain.take(MOST_RIVALS)
        });
        let is_near = |&other: &u32| {
            let gap = (mesh.vertices[other as usize] - point).norm();
            gap <= own && Some(gap) <= reach[other as usize]
        };
        if let Some(other) = rivals.find(is_near) {
            targets[index] = other;
            snapped += 1;
        } else {
            earlier[index] = last.insert(<[i32; 3]>::from(cell(*point)), index as u32);
        }
    }
    for index in mesh.triangles.as_flattened_mut() {
        *index = targets[*index as usize];
    }
    snapped
}
