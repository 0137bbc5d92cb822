//! A collision shape: a triangle mesh, a rounding radius and a bounding tree.

use std::sync::atomic::{AtomicU64, Ordering};

use super::TriangleMesh;
use super::archive::Archive;
use super::curvature::Curvature;
use super::tree::{Facet, Tree};
use crate::math::Vector;

/// Every point within `rounding` of a set of triangles.
///
/// A triangle may be collapsed to a segment or a point, so spheres and capsules are exact.
#[derive(Debug)]
pub struct Shape {
    serial: u64,
    mesh: TriangleMesh,
    rounding: f64,
    tree: Tree,
    curvature: Option<Curvature>,
    half_size: Vector,
    radius: f64,
}

impl Shape {
    /// Builds the bounding tree, on all cores. The mesh must be finite and not empty.
    pub fn new(mut mesh: TriangleMesh, rounding: f64) -> Self {
        let (centre, half_size, radius) = extent(&mesh);
        let tree = Tree::new(&mut mesh, centre);
        Self {
            serial: next_serial(),
            tree,
            curvature: Curvature::of(&mesh),
            mesh,
            rounding,
            half_size,
            radius,
        }
    }

    /// Stores all that was built, for this same build of the engine to restore.
    pub fn store(&self, archive: &mut impl Archive) -> Option<()> {
        archive.put(&[(self.rounding, self.half_size, self.radius)])?;
        self.mesh.store(archive)?;
        self.tree.store(archive)?;
        archive.put(self.curvature.as_slice())
    }

    pub fn restore(archive: &mut impl Archive) -> Option<Self> {
        let (rounding, half_size, radius) = archive.take()?.pop()?;
        Some(Self {
            serial: next_serial(),
            mesh: TriangleMesh::restore(archive)?,
            tree: Tree::restore(archive)?,
            curvature: archive.take()?.pop(),
            rounding,
            half_size,
            radius,
        })
    }

    /// Room for a shape of up to 16 triangles and vertices. It must be rebuilt before it is used.
    pub(crate) fn small() -> Box<Self> {
        Box::new(Self {
            serial: 0,
            mesh: TriangleMesh {
                vertices: Vec::with_capacity(Tree::SMALL),
                triangles: Vec::with_capacity(Tree::SMALL),
            },
            rounding: 0.0,
            tree: Tree::small(),
            curvature: None,
            half_size: Vector::zeros(),
            radius: 0.0,
        })
    }

    /// Gives a [`Self::small`] shape other triangles, without allocating.
    pub(crate) fn rebuild(&mut self, vertices: &[Vector], triangles: &[[u32; 3]], rounding: f64) {
        vertices.clone_into(&mut self.mesh.vertices);
        triangles.clone_into(&mut self.mesh.triangles);
        (self.tree.origin, self.half_size, self.radius) = extent(&self.mesh);
        self.rounding = rounding;
        self.tree.rebuild(&self.mesh);
    }

    /// The triangles, in the tree's order.
    pub fn mesh(&self) -> &TriangleMesh {
        &self.mesh
    }

    /// The triangles in the order in which they were given, from which the same tree is built.
    pub fn given_triangles(&self) -> Vec<[u32; 3]> {
        let mut given = vec![[0; 3]; self.mesh.triangles.len()];
        for (triangle, &source) in self.mesh.triangles.iter().zip(&self.tree.sources) {
            given[source as usize] = *triangle;
        }
        given
    }

    /// An id that is unique among the shapes that this process has built.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    pub fn rounding(&self) -> f64 {
        self.rounding
    }

    /// A point has no surface, and collides with nothing.
    pub fn is_point(&self) -> bool {
        self.radius + self.rounding == 0.0
    }

    pub(crate) fn tree(&self) -> &Tree {
        &self.tree
    }

    pub(crate) fn curvature(&self) -> Option<&Curvature> {
        self.curvature.as_ref()
    }

    /// The middle of the triangles' bounds, in the shape's frame.
    pub fn centre(&self) -> &Vector {
        &self.tree.origin
    }

    /// Half the size of the triangles' bounds, without the rounding.
    pub fn half_size(&self) -> &Vector {
        &self.half_size
    }

    /// No triangle reaches farther from [`Self::centre`].
    pub fn radius(&self) -> f64 {
        self.radius
    }

    #[inline]
    pub fn corners(&self, facet: Facet) -> [Vector; 3] {
        self.mesh.corners(self.tree.triangle(facet))
    }
}

fn next_serial() -> u64 {
    static BUILT: AtomicU64 = AtomicU64::new(0);
    BUILT.fetch_add(1, Ordering::Relaxed) + 1
}

/// The middle and the half size of the triangles' bounds, and their greatest distance from there.
fn extent(mesh: &TriangleMesh) -> (Vector, Vector, f64) {
    let [low, high] = mesh.bounds();
    let centre = (low + high) / 2.0;
    let farthest = (mesh.faces().flatten()).map(|corner| (corner - centre).norm_squared());
    (
        centre,
        (high - low) / 2.0,
        farthest.fold(0.0, f64::max).sqrt(),
    )
}
