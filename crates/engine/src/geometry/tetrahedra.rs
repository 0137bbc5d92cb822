//! Indexed tetrahedral meshes: volume, quality and boundary.

use crate::math::Vector;

/// A solid. Each tetrahedron has a positive volume.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TetrahedralMesh {
    pub nodes: Vec<Vector>,
    pub tetrahedra: Vec<[u32; 4]>,
}

impl TetrahedralMesh {
    /// The face opposite each corner, wound to face outwards.
    pub fn faces([a, b, c, d]: [u32; 4]) -> [[u32; 3]; 4] {
        [[b, c, d], [a, d, c], [a, b, d], [a, c, b]]
    }

    /// Positive if the first three corners run anticlockwise as seen from the fourth.
    pub fn signed_volume(&self, tetrahedron: [u32; 4]) -> f64 {
        let [a, b, c, d] = tetrahedron.map(|node| self.nodes[node as usize]);
        (b - a).cross(&(c - a)).dot(&(d - a)) / 6.0
    }

    /// The volume over that of a regular tetrahedron whose edges have the same mean square.
    pub fn quality(&self, tetrahedron: [u32; 4]) -> f64 {
        let [a, b, c, d] = tetrahedron.map(|node| self.nodes[node as usize]);
        let edges = [b - a, c - a, d - a, c - b, d - b, d - c];
        let square = edges.iter().map(Vector::norm_squared).sum::<f64>() / 6.0;
        72_f64.sqrt() * self.signed_volume(tetrahedron) / (square * square.sqrt())
    }

    pub fn volume(&self) -> f64 {
        (self.tetrahedra.iter().map(|&it| self.signed_volume(it))).sum()
    }

    /// Every face of every tetrahedron, after its nodes in ascending order, and sorted by those.
    pub fn sorted_faces(&self) -> Vec<[[u32; 3]; 2]> {
        let faces = self.tetrahedra.iter().flat_map(|&it| Self::faces(it));
        let mut faces = Vec::from_iter(faces.map(|face| {
            let mut nodes = face;
            nodes.sort_unstable();
            [nodes, face]
        }));
        faces.sort_unstable();
        faces
    }

    /// The faces that only one tetrahedron has, facing outwards.
    pub fn boundary(&self) -> Vec<[u32; 3]> {
        let faces = self.sorted_faces();
        let alone = faces
            .chunk_by(|a, b| a[0] == b[0])
            .filter(|run| run.len() == 1);
        alone.map(|run| run[0][1]).collect()
    }

    /// The same solid, with the nodes that it uses in their old order.
    pub fn without_unused_nodes(mut self) -> Self {
        let mut ranks = vec![None; self.nodes.len()];
        for &node in self.tetrahedra.as_flattened() {
            ranks[node as usize] = Some(0);
        }
        for (rank, slot) in (0..).zip(ranks.iter_mut().flatten()) {
            *slot = rank;
        }
        for node in self.tetrahedra.as_flattened_mut() {
            *node = ranks[*node as usize].unwrap_or_default();
        }
        let mut ranks = ranks.iter();
        self.nodes
            .retain(|_| ranks.next().is_some_and(Option::is_some));
        self
    }
}
