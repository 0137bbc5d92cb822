//! Surfaces, as a renderer takes them.

use tangere_proto::{SoftPiece, SurfaceChunk};

use super::basis::{Basis, cross, dot};

/// Triangles in a body's frame, in the mirror's convention.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Mesh {
    /// Each vertex's position.
    pub vertices: Vec<[f32; 3]>,
    /// Each vertex's unit normal.
    pub normals: Vec<[f32; 3]>,
    /// Each vertex's colour, in sRGB. Empty if the body has none.
    pub colours: Vec<[u8; 3]>,
    /// Indices of vertices a, b and c, for which (b − a) × (c − a) points outwards.
    pub triangles: Vec<[u32; 3]>,
}

fn narrow(vector: [f64; 3]) -> [f32; 3] {
    vector.map(|it| it as f32)
}

impl Mesh {
    pub(super) fn append(&mut self, chunk: &SurfaceChunk, basis: &Basis) {
        let (vertices, normals) = (
            chunk.vertices.as_chunks().0,
            chunk.normals.as_chunks::<3>().0,
        );
        self.vertices
            .extend(vertices.iter().map(|&it| narrow(basis.point(it))));
        self.normals.extend(
            normals
                .iter()
                .map(|it| narrow(basis.direction(it.map(f64::from)))),
        );
        self.colours.extend(chunk.colours.as_chunks::<3>().0);
        self.triangles.extend(
            chunk
                .triangles
                .as_chunks()
                .0
                .iter()
                .map(|&it| basis.triangle(it)),
        );
    }

    /// Whether a renderer can index its lists without checking.
    pub(super) fn is_whole(&self) -> bool {
        let count = self.vertices.len();
        self.normals.len() == count
            && [0, count].contains(&self.colours.len())
            && self
                .triangles
                .as_flattened()
                .iter()
                .all(|&it| (it as usize) < count)
    }

    /// A piece of tissue, shaded smoothly.
    pub(super) fn of_piece(piece: &SoftPiece, basis: &Basis) -> Option<Self> {
        let points = piece.positions.as_chunks::<3>().0.iter();
        let points = Vec::from_iter(points.map(|it| basis.point(it.map(f64::from))));
        let triangles = Vec::from_iter(
            piece
                .triangles
                .as_chunks()
                .0
                .iter()
                .map(|&it| basis.triangle(it)),
        );
        let mut normals = vec![[0.0; 3]; points.len()];
        for triangle in &triangles {
            let [a, b, c] = triangle.map(|it| points.get(it as usize));
            let (a, b, c) = (a?, b?, c?);
            let [one, other] = [b, c].map(|end| [0, 1, 2].map(|axis| end[axis] - a[axis]));
            let normal = cross(one, other);
            for sum in triangle.map(|it| it as usize) {
                (0..3).for_each(|axis| normals[sum][axis] += normal[axis]);
            }
        }
        let unit =
            |sum: [f64; 3]| narrow(sum.map(|it| it / dot(sum, sum).sqrt().max(f64::MIN_POSITIVE)));
        Some(Self {
            vertices: points.into_iter().map(narrow).collect(),
            normals: normals.into_iter().map(unit).collect(),
            colours: Vec::new(),
            triangles,
        })
    }
}
