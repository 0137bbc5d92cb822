//! Follows a level of a distance field through a body-centred lattice, by marching tetrahedra.
//!
//! Only the cells that the level passes through are visited, so the work grows with its area.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::{Matrix, Vector};

use super::field::Field;
use crate::assembly::new_query;

/// A node, or the cell that has it as its least corner. A corner of a cell has a bit for each axis.
type Node = [i32; 3];

/// A cell's six tetrahedra, all wound alike.
const TETRAHEDRA: [[usize; 4]; 6] = [
    [0, 1, 3, 7],
    [0, 5, 1, 7],
    [0, 3, 2, 7],
    [0, 2, 6, 7],
    [0, 4, 5, 7],
    [0, 6, 4, 7],
];
/// The even orders of a tetrahedron's corners, which keep its winding.
const ORDERS: [[usize; 4]; 12] = [
    [0, 1, 2, 3],
    [0, 2, 3, 1],
    [0, 3, 1, 2],
    [1, 0, 3, 2],
    [1, 2, 0, 3],
    [1, 3, 2, 0],
    [2, 0, 1, 3],
    [2, 1, 3, 0],
    [2, 3, 0, 1],
    [3, 0, 2, 1],
    [3, 1, 0, 2],
    [3, 2, 1, 0],
];
/// A vertex keeps this share of its edge from each end, so that no two coincide in single precision.
const INSET: f64 = 0.015;
/// Nodes are measured in batches of this many.
const BATCH: usize = 256;

fn corner(cell: Node, bits: usize) -> Node {
    [0, 1, 2].map(|axis| cell[axis] + (bits >> axis & 1) as i32)
}

struct Lattice<'a> {
    field: &'a Field,
    basis: Matrix,
    level: f64,
    /// No node of an edge that the level crosses is farther from the surface.
    limit: f64,
    /// The distance less the level.
    heights: FxHashMap<Node, f32>,
    /// By the edge's lesser node, and the bits of the other.
    vertices: FxHashMap<(Node, u8), u32>,
    mesh: TriangleMesh,
}

/// The surface at distance `level`, on tetrahedra of this circumradius. `progress` is told the
/// triangles so far. The error says whether they came to over `most`, or it was told to stop.
pub(super) fn level_set(
    field: &Field,
    level: f64,
    circumradius: f64,
    most: usize,
    progress: &(dyn Fn(usize) -> bool + Sync),
) -> Result<TriangleMesh, bool> {
    let side = circumradius * 4.0 / 5.0_f64.sqrt();
    let mut lattice = Lattice {
        field,
        basis: Matrix::new(-1.0, 1.0, 1.0, 1.0, -1.0, 1.0, 1.0, 1.0, -1.0) * (side / 2.0),
        level,
        limit: level + side,
        heights: FxHashMap::default(),
        vertices: FxHashMap::default(),
        mesh: TriangleMesh::default(),
    };
    let (mut seen, mut query) = (FxHashSet::default(), new_query());
    let to_nodes = lattice.basis.try_inverse().unwrap_or_default();
    // Every piece of the swept surface must be enclosed, so each looks outwards for the level.
    let mut front = Vec::new();
    for seed in field.seeds() {
        let mut node: Node = (to_nodes * seed).map(|it| it.round() as i32).into();
        loop {
            let next = corner(node, 7);
            let at = lattice.place(next);
            let measure = || (field.distance(&mut query, &at, lattice.limit) - level) as f32;
            if *lattice.heights.entry(next).or_insert_with(measure) >= 0.0 {
                break;
            }
            node = next;
        }
        front.extend(seen.insert(node).then_some(node));
    }
    while !front.is_empty() {
        lattice.measure(&front);
        for cell in std::mem::take(&mut front) {
            let inside = lattice.march(cell);
            for (axis, side) in (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]) {
                let on_face = (0..8).filter(|bits| bits >> axis & 1 == side);
                let mut next = cell;
                next[axis] += 2 * side as i32 - 1;
                if on_face.filter(|&bits| inside[bits]).count() % 4 != 0 && seen.insert(next) {
                    front.push(next);
                }
            }
        }
        let count = lattice.mesh.triangles.len();
        if count > most || !progress(count) {
            return Err(count > most);
        }
    }
    Ok(lattice.mesh)
}

impl Lattice<'_> {
    fn place(&self, node: Node) -> Vector {
        self.basis * Vector::from(node.map(f64::from))
    }

    fn measure(&mut self, cells: &[Node]) {
        let mut new = Vec::new();
        for node in cells
            .iter()
            .flat_map(|&cell| (0..8).map(move |bits| corner(cell, bits)))
        {
            self.heights.entry(node).or_insert_with(|| {
                new.push(node);
                0.0
            });
        }
        let height = |query: &mut _, node: &Node| {
            (self.field.distance(query, &self.place(*node), self.limit) - self.level) as f32
        };
        let heights = new
            .par_iter()
            .with_min_len(BATCH)
            .map_init(new_query, height);
        let heights: Vec<f32> = heights.collect();
        self.heights.extend(new.into_iter().zip(heights));
    }

    /// Adds a cell's triangles, and tells which of its corners are inside.
    fn march(&mut self, cell: Node) -> [bool; 8] {
        let heights: [f32; 8] = std::array::from_fn(|bits| self.heights[&corner(cell, bits)]);
        let inside = heights.map(|it| it < 0.0);
        for tetrahedron in TETRAHEDRA {
            let count = tetrahedron.iter().filter(|&&it| inside[it]).count();
            // Those inside come first, or the one that is outside.
            let leads = |order: &[usize; 4]| match count {
                3 => !inside[order[0]],
                _ => (0..count).all(|at| inside[order[at]]),
            };
            let mut orders = ORDERS.iter().map(|order| order.map(|at| tetrahedron[at]));
            let Some([a, b, c, d]) = orders.find(leads).filter(|_| count % 4 != 0) else {
                continue;
            };
            let mut on = |from, to| self.vertex(cell, [from, to], &heights);
            let triangles = match count {
                1 => [Some([on(a, b), on(a, c), on(a, d)]), None],
                3 => [Some([on(a, b), on(a, d), on(a, c)]), None],
                _ => {
                    let ring = [on(a, c), on(a, d), on(b, d), on(b, c)];
                    [
                        Some([ring[0], ring[1], ring[2]]),
                        Some([ring[0], ring[2], ring[3]]),
                    ]
                }
            };
            self.mesh.triangles.extend(triangles.into_iter().flatten());
        }
        inside
    }

    fn vertex(&mut self, cell: Node, [one, other]: [usize; 2], heights: &[f32; 8]) -> u32 {
        let (low, high) = (one & other, one | other);
        let ends = [low, high].map(|bits| self.place(corner(cell, bits)));
        let vertices = &mut self.mesh.vertices;
        let add = || {
            let share = f64::from(heights[low] / (heights[low] - heights[high]));
            vertices.push(ends[0].lerp(&ends[1], share.clamp(INSET, 1.0 - INSET)));
            vertices.len() as u32 - 1
        };
        *(self.vertices.entry((corner(cell, low), (low ^ high) as u8))).or_insert_with(add)
    }
}
