//! Soft bodies for tests, and independent checks of their surfaces.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::oracle::{Corners, edges, piercing, point_to_triangle};
use crate::geometry::{Shape, TetrahedralMesh};
use crate::math::{Pose, Vector, place};
use crate::tissue::{Piece, Region, SoftBody, SoftMaterial};

/// A box that stands on z = 0 about the z axis, with six tetrahedra to a cell.
pub fn block(size: [f64; 3], cells: [usize; 3]) -> TetrahedralMesh {
    let strides = [1, cells[0] + 1, (cells[0] + 1) * (cells[1] + 1)];
    let mut mesh = TetrahedralMesh::default();
    for node in 0..strides[2] * (cells[2] + 1) {
        let at = [0, 1, 2].map(|axis| node / strides[axis] % (cells[axis] + 1));
        let share = |axis: usize| at[axis] as f64 / cells[axis] as f64 - [0.5, 0.5, 0.0][axis];
        mesh.nodes
            .push(Vector::from_fn(|axis, _| share(axis) * size[axis]));
        for first in (0..3).filter(|_| (0..3).all(|axis| at[axis] < cells[axis])) {
            let [a, b, c] = [0, 1, 2].map(|turn| strides[(first + turn) % 3]);
            for steps in [[0, a, a + b, a + b + c], [0, a + c, a, a + b + c]] {
                mesh.tetrahedra.push(steps.map(|step| (node + step) as u32));
            }
        }
    }
    mesh
}

pub fn soft_body(mesh: TetrahedralMesh, young_modulus: f64, poisson_ratio: f64) -> SoftBody {
    SoftBody {
        name: "soft".into(),
        mesh: Arc::new(mesh),
        deformed: None,
        material: SoftMaterial {
            young_modulus,
            poisson_ratio,
            density: 1000.0,
            ..SoftMaterial::default()
        },
        self_collision: true,
        pins: Vec::new(),
        attachments: Vec::new(),
    }
}

/// All that is no higher than `height`.
pub fn below(height: f64) -> Region {
    Region {
        min: Vector::repeat(-10.0),
        max: Vector::new(10.0, 10.0, height + 1e-9),
    }
}

pub fn faces(piece: &Piece) -> impl Iterator<Item = Corners> {
    (piece.triangles.iter()).map(|corners| corners.map(|it| piece.vertices[it as usize]))
}

/// What a closed surface encloses. It panics if any edge is not gone along both ways alike.
pub fn enclosed(piece: &Piece) -> f64 {
    let mut balance = BTreeMap::<_, i32>::new();
    for &[a, b, c] in piece.triangles.iter() {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *balance.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as i32;
        }
    }
    assert!(
        balance.values().all(|&it| it == 0),
        "{} is open",
        piece.name
    );
    faces(piece)
        .map(|[a, b, c]| a.cross(&b).dot(&c) / 6.0)
        .sum()
}

/// How many edges of the first triangles pass through one of the second with which they share no
/// corner, by trying every pair.
pub fn crossings(first: &[Corners], second: &[Corners]) -> usize {
    let bounds = |[a, b, c]: &Corners| [a.inf(b).inf(c), a.sup(b).sup(c)];
    let boxes = Vec::from_iter(second.iter().map(bounds));
    let through = |ours: &Corners| {
        let [low, high] = bounds(ours);
        let near = second
            .iter()
            .zip(&boxes)
            .filter(|(_, it)| it[0] <= high && low <= it[1]);
        let pierced = |theirs: &Corners| {
            let apart = edges(ours)
                .into_iter()
                .filter(|it| !it.iter().any(|end| theirs.contains(end)));
            // An edge in the triangle's own plane is no more through it than rounding makes it.
            let normal = (theirs[1] - theirs[0])
                .cross(&(theirs[2] - theirs[0]))
                .normalize();
            let steep = apart.filter(|[a, b]| (a - b).dot(&normal).abs() > 1e-12);
            steep
                .filter(|edge| piercing(edge, theirs).is_some())
                .count()
        };
        near.map(|(theirs, _)| pierced(theirs)).sum::<usize>()
    };
    first.iter().map(through).sum()
}

/// How far a point is inside a closed surface, by counting crossings. It is negative outside.
fn depth_of(point: &Vector, surface: &[Corners]) -> f64 {
    let ray = [*point, point + Vector::new(0.1234, 0.2718, 10.0)];
    let inside = surface
        .iter()
        .filter(|it| piercing(&ray, it).is_some())
        .count()
        % 2
        == 1;
    let distances = surface.iter().map(|it| point_to_triangle(point, it));
    distances.fold(f64::MAX, f64::min) * if inside { 1.0 } else { -1.0 }
}

/// The farthest that a placed shape reaches into a piece, or the piece into it. It is zero if
/// the two are apart, and otherwise measured at points a sixteenth of each edge apart.
pub fn depth_in(piece: &Piece, shape: &Shape, pose: &Pose) -> f64 {
    let soft = Vec::from_iter(faces(piece));
    let rigid = Vec::from_iter(
        shape
            .mesh()
            .faces()
            .map(|face| face.map(|it| place(pose, &it))),
    );
    let mut deepest = 0.0_f64;
    let mut measure = |[from, to]: [Vector; 2], other: &[Corners]| {
        let points =
            (0..=if from == to { 0 } else { 16 }).map(|at| from.lerp(&to, f64::from(at) / 16.0));
        deepest = points.fold(deepest, |most, it| {
            most.max(depth_of(&it, other) + shape.rounding())
        });
    };
    if shape.rounding() > 0.0 {
        rigid.iter().for_each(|it| measure([it[0], it[1]], &soft));
        return deepest;
    }
    measure([rigid[0][0]; 2], &soft);
    for (ours, theirs) in [(&rigid, &soft), (&soft, &rigid)] {
        if crossings(ours, theirs) > 0 {
            let through = |edge: &[Vector; 2]| theirs.iter().any(|it| piercing(edge, it).is_some());
            (ours.iter().flat_map(edges).filter(through)).for_each(|edge| measure(edge, theirs));
        }
    }
    deepest
}
