//! Closes a relief's surface into a solid, with walls and a flat floor.

use std::collections::BTreeSet;

use spade::{Point2, Triangulation};
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::Vector;

use super::sheet::{Face, Sheet, chosen, insert};

pub(super) fn close(mesh: &mut TriangleMesh, floor: f64) {
    let edges = (mesh.triangles.iter()).flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    let mut rim = BTreeSet::new();
    for [from, to] in edges {
        if !rim.remove(&[to, from]) {
            rim.insert([from, to]);
        }
    }
    // The floor's vertices follow the surface's, in the order of the sheet.
    let (mut sheet, first) = (Sheet::new(), mesh.vertices.len() as u32);
    let mut feet = BTreeSet::new();
    for &[from, to] in &rim {
        let ends = [from, to].map(|index| {
            let above = mesh.vertices[index as usize];
            let foot = insert(&mut sheet, Point2::new(above.x, above.y));
            if first as usize + foot.index() == mesh.vertices.len() {
                mesh.vertices.push(Vector::new(above.x, above.y, floor));
            }
            foot
        });
        let [under_from, under_to] = ends.map(|it| first + it.index() as u32);
        (mesh.triangles).extend([[to, from, under_from], [to, under_from, under_to]]);
        feet.insert(ends);
    }
    for &[from, to] in &feet {
        sheet.try_add_constraint(from, to);
    }
    // The surface lies to the left of its rim.
    let vote = |face: Face| {
        let edges = face
            .adjacent_edges()
            .map(|it| it.vertices().map(|it| it.fix()));
        f64::from(edges.iter().any(|it| feet.contains(it)))
    };
    let below = chosen(&sheet, &vote).into_iter();
    (mesh.triangles).extend(below.map(|[a, b, c]| [a, c, b].map(|it| first + it)));
}
