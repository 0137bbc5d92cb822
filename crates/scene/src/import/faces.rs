//! Gathers the numbered vertices and the faces that OBJ, PLY and OFF files list.

use tangere_engine::geometry::{TriangleMesh, split_face};
use tangere_engine::math::Vector;

use super::source::{Source, check_corners};

pub(super) struct Faces<'a> {
    source: &'a Source<'a>,
    mesh: TriangleMesh,
    /// For each face of more than three corners, the first of the triangles kept for it, and how
    /// many corners it has. A face may come before its vertices, so these are split last.
    polygons: Vec<(u32, u32)>,
    /// Their corners, end to end.
    corners: Vec<u32>,
}

impl<'a> Faces<'a> {
    pub(super) fn new(source: &'a Source) -> Self {
        Self {
            source,
            mesh: TriangleMesh::default(),
            polygons: Vec::new(),
            corners: Vec::new(),
        }
    }

    pub(super) fn vertices(&self) -> usize {
        self.mesh.vertices.len()
    }

    pub(super) fn triangles(&self) -> usize {
        self.mesh.triangles.len()
    }

    pub(super) fn add_vertex(&mut self, vertex: Vector) -> Result<(), String> {
        self.source.check_vertices(self.vertices() + 1)?;
        self.mesh.vertices.push(vertex);
        Ok(())
    }

    /// Takes a face's vertices, counted from 0.
    pub(super) fn add_face(&mut self, corners: &[u32]) -> Result<(), String> {
        check_corners(corners.len())?;
        let (first, end) = (self.triangles(), self.triangles() + corners.len() - 2);
        self.source.check_triangles(end)?;
        if let [a, b, c] = *corners {
            self.mesh.triangles.push([a, b, c]);
        } else {
            // A face that repeats a corner needs fewer, and leaves the rest collapsed.
            self.mesh.triangles.resize(end, [corners[0]; 3]);
            self.polygons.push((first as u32, corners.len() as u32));
            self.corners.extend(corners);
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<TriangleMesh, String> {
        let used = self.mesh.triangles.as_flattened().iter();
        if let Some(&highest) = used.chain(&self.corners).max() {
            check_index(highest, self.vertices())?;
        }
        let (mut rest, mut points) = (self.corners.as_slice(), Vec::new());
        for (first, size) in self.polygons {
            let face;
            (face, rest) = rest.split_at(size as usize);
            points.clear();
            points.extend(face.iter().map(|&index| self.mesh.vertices[index as usize]));
            let mut kept = self.mesh.triangles[first as usize..][..face.len() - 2].iter_mut();
            split_face(&points, |triangle| {
                if let Some(place) = kept.next() {
                    *place = triangle.map(|at| face[at]);
                }
            })?;
        }
        Ok(self.mesh)
    }
}

/// Whether a vertex, counted from 0, is one of so many.
pub(super) fn check_index(index: u32, vertices: usize) -> Result<u32, String> {
    if index as usize >= vertices {
        return Err(format!(
            "a face uses vertex {index}, counting from 0, of only {vertices}; export or copy the file again"
        ));
    }
    Ok(index)
}

/// The triangles of a strip, all wound like the first, less the collapsed ones that join strips.
pub(super) fn strip(corners: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    let triangles = corners.windows(3).enumerate();
    triangles
        .map(|(turn, it)| [it[0], it[1 + turn % 2], it[2 - turn % 2]])
        .filter(|[a, b, c]| a != b && b != c && c != a)
}
