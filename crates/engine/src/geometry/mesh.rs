//! Indexed triangle meshes, and welding of equal vertices.

use super::archive::Archive;
use crate::math::{Pose, Vector, place};

/// Any triangle soup: it may be open, unwelded or of mixed winding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TriangleMesh {
    pub vertices: Vec<Vector>,
    pub triangles: Vec<[u32; 3]>,
}

impl TriangleMesh {
    pub fn corners(&self, triangle: usize) -> [Vector; 3] {
        self.triangles[triangle].map(|index| self.vertices[index as usize])
    }

    /// The corners of every triangle.
    pub fn faces(&self) -> impl Iterator<Item = [Vector; 3]> {
        (0..self.triangles.len()).map(|triangle| self.corners(triangle))
    }

    pub fn area(&self) -> f64 {
        self.faces().map(|face| vector_area(&face).norm()).sum()
    }

    /// The least and greatest coordinates of the triangles' corners.
    pub fn bounds(&self) -> [Vector; 2] {
        let empty = [f64::INFINITY, f64::NEG_INFINITY].map(Vector::repeat);
        self.faces().flatten().fold(empty, |[low, high], corner| {
            [low.inf(&corner), high.sup(&corner)]
        })
    }

    /// The same triangles, with equal vertices made one and unused ones left out.
    pub fn welded(mut self) -> Self {
        let mut welder = Welder::default();
        let mut renumbered = vec![VACANT; self.vertices.len()];
        for index in self.triangles.as_flattened_mut() {
            let new = &mut renumbered[*index as usize];
            if *new == VACANT {
                *new = welder.index(&self.vertices[*index as usize]);
            }
            *index = *new;
        }
        welder.mesh.triangles = self.triangles;
        welder.finish()
    }

    pub fn store(&self, archive: &mut impl Archive) -> Option<()> {
        archive.put(&self.vertices)?;
        archive.put(&self.triangles)
    }

    pub fn restore(archive: &mut impl Archive) -> Option<Self> {
        Some(Self {
            vertices: archive.take()?,
            triangles: archive.take()?,
        })
    }

    /// Adds the triangles of a mesh that stands at `pose`.
    pub fn append(&mut self, other: &Self, pose: &Pose) {
        let first = self.vertices.len();
        self.extend(other);
        for vertex in &mut self.vertices[first..] {
            *vertex = place(pose, vertex);
        }
    }

    /// Adds the triangles of another mesh, where they are.
    pub fn extend(&mut self, other: &Self) {
        let first = self.vertices.len() as u32;
        self.vertices.extend(&other.vertices);
        self.triangles.extend(
            other
                .triangles
                .iter()
                .map(|corners| corners.map(|index| first + index)),
        );
    }
}

/// A triangle's right-hand normal, scaled by its area.
pub(crate) fn vector_area([a, b, c]: &[Vector; 3]) -> Vector {
    (b - a).cross(&(c - a)) / 2.0
}

const VACANT: u32 = u32::MAX;

/// Builds a mesh in which corners with exactly equal coordinates share one vertex.
#[derive(Default)]
pub struct Welder {
    mesh: TriangleMesh,
    /// An open-addressed table of vertex indices. A map would hold every vertex a second time.
    slots: Vec<u32>,
}

impl Welder {
    pub fn add(&mut self, corners: &[Vector; 3]) {
        let triangle = corners.each_ref().map(|corner| self.index(corner));
        self.mesh.triangles.push(triangle);
    }

    pub fn finish(mut self) -> TriangleMesh {
        self.mesh.vertices.shrink_to_fit();
        self.mesh.triangles.shrink_to_fit();
        self.mesh
    }

    fn index(&mut self, vertex: &Vector) -> u32 {
        if 2 * self.mesh.vertices.len() >= self.slots.len() {
            self.slots = vec![VACANT; (2 * self.slots.len()).max(64)];
            for (index, known) in self.mesh.vertices.iter().enumerate() {
                let slot = self.slot(known);
                self.slots[slot] = index as u32;
            }
        }
        let slot = self.slot(vertex);
        if self.slots[slot] == VACANT {
            self.slots[slot] = self.mesh.vertices.len() as u32;
            self.mesh.vertices.push(*vertex);
        }
        self.slots[slot]
    }

    /// The slot that holds this vertex, or the vacant one where it belongs.
    fn slot(&self, vertex: &Vector) -> usize {
        // Adding zero turns -0 into 0, which it equals.
        let hash = vertex.iter().fold(0_u64, |hash, coordinate| {
            let product = u128::from(hash ^ (coordinate + 0.0).to_bits()) * 0x9E37_79B9_7F4A_7C15;
            (product >> 64) as u64 ^ product as u64
        });
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        while self.slots[slot] != VACANT && self.mesh.vertices[self.slots[slot] as usize] != *vertex
        {
            slot = (slot + 1) & mask;
        }
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn welding_keeps_every_triangle_and_each_distinct_vertex_once() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut coordinate = || f64::from(random.i8(0..8)) * if random.bool() { 0.1 } else { -0.1 };
        let mut soup = TriangleMesh {
            vertices: (0..60_000)
                .map(|_| Vector::from_fn(|_, _| coordinate()))
                .collect(),
            triangles: (0..20_000).map(|n| [3 * n, 3 * n + 1, 3 * n + 2]).collect(),
        };
        soup.vertices.push(Vector::repeat(99.0));
        let welded = soup.clone().welded();
        assert!(welded.faces().eq(soup.faces()));
        assert_eq!(welded.vertices.len(), 15 * 15 * 15);
    }
}
