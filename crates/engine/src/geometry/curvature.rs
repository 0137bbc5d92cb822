//! The smooth surface that a finely meshed shape stands for, recovered from its triangles alone.
//!
//! Where the vertices sample a smooth surface and no chord strays over a micrometre from it, each
//! triangle gets a quadratic patch and each sharp edge a curve. Coarser facets stay flat.

use nalgebra::Vector3;
use serde::{Deserialize, Serialize};

use super::edges::for_each_edge;
use super::mesh::vector_area;
use super::{Sets, TriangleMesh};
use crate::math::{Matrix, Vector};

/// The most that a smooth surface stands from its chords, in metres: a micrometre, and some slack
/// for the error in estimating it.
pub const MOST_BULGE: f64 = 1.1e-6;
/// A smaller bulge is the rounding of a flat face's coordinates.
const LEAST_BULGE: f64 = 2e-8;
/// Facets that meet at more than this angle, in radians, meet at a sharp edge however small they are.
const SHARP: f64 = 0.35;
/// A patch agrees with its corners' normals if it misses them by under this share of their spread,
const MISFIT: f64 = 0.3;
/// and a face is smooth if at most this share of its curved patches do not.
const MOST_MISFITS: f64 = 0.1;
/// A larger mesh is left as it is, since its facets are too small to be worth the time.
const MOST_TRIANGLES: usize = 1 << 20;

/// The smooth surface over one triangle.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Patch {
    /// Its height over the middle of each edge, along the triangle's normal.
    bulges: [f32; 3],
    /// A bit for each edge that is sharp.
    sharp: u8,
    /// Whether it lies on a smooth face. If not, it is flat.
    pub smooth: bool,
}

/// A sharp edge that is a smooth curve, at one of its vertices.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Curve {
    pub tangent: Vector3<f32>,
    /// Towards the centre of the curve, and as long as one over its radius.
    pub curvature: Vector3<f32>,
    /// The longer of the two chords.
    pub spacing: f32,
}

/// What meets at a vertex.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Vertex {
    OnFace,
    OnCurve(Curve),
    Corner,
}

/// A shape's patches and vertices, in the order of its mesh.
#[derive(Debug, Serialize, Deserialize)]
pub struct Curvature {
    pub patches: Vec<Patch>,
    pub vertices: Vec<Vertex>,
}

/// The gradients of a triangle's three barycentric coordinates.
pub fn barycentric_gradients([a, b, c]: &[Vector; 3]) -> [Vector; 3] {
    let normal = (b - a).cross(&(c - a));
    let scaled = normal / normal.norm_squared().max(f64::MIN_POSITIVE);
    [c - b, a - c, b - a].map(|edge| scaled.cross(&edge))
}

impl Patch {
    pub fn is_sharp(&self, edge: usize) -> bool {
        self.sharp >> edge & 1 == 1
    }

    /// The height and its gradient, at the point with these barycentric `weights`.
    pub fn height(&self, weights: &[f64; 3], gradients: &[Vector; 3]) -> (f64, Vector) {
        (0..3).fold((0.0, Vector::zeros()), |(height, slope), from| {
            let (to, size) = ((from + 1) % 3, 4.0 * f64::from(self.bulges[from]));
            let rise = gradients[from] * weights[to] + gradients[to] * weights[from];
            (
                height + size * weights[from] * weights[to],
                slope + rise * size,
            )
        })
    }

    /// The second derivatives of the height.
    pub fn hessian(&self, gradients: &[Vector; 3]) -> Matrix {
        let term = |from: usize| {
            gradients[from] * gradients[(from + 1) % 3].transpose() * f64::from(self.bulges[from])
        };
        let half: Matrix = (0..3).map(term).sum();
        (half + half.transpose()) * 4.0
    }

    /// How far it dips below its triangle, seen from the `side` 1 or -1 of the normal.
    pub fn hollow(&self, side: f64) -> f64 {
        let dips = self.bulges.map(|bulge| -side * f64::from(bulge));
        let middle = dips.iter().sum::<f64>() * 4.0 / 9.0;
        dips.into_iter().fold(middle.max(0.0), f64::max)
    }

    fn is_curved(&self) -> bool {
        (self.bulges.iter()).any(|bulge| f64::from(bulge.abs()) > LEAST_BULGE)
    }

    /// Takes the bulges that its corners' normals imply, and returns whether the two agree.
    fn fit(&mut self, corners: &[Vector; 3], normals: [Vector; 3]) -> bool {
        self.bulges = [0, 1, 2].map(|from| {
            let to = (from + 1) % 3;
            ((normals[to] - normals[from]).dot(&(corners[to] - corners[from])) / 8.0) as f32
        });
        let (flat, gradients) = (unit_normal(corners), barycentric_gradients(corners));
        let (mut spread, mut misfit) = (0.0_f64, 0.0_f64);
        for (corner, normal) in normals.iter().enumerate() {
            let slope = flat - normal / normal.dot(&flat);
            let weights = [0, 1, 2].map(|other| f64::from(other == corner));
            spread = spread.max(slope.norm());
            misfit = misfit.max((slope - self.height(&weights, &gradients).1).norm());
        }
        misfit <= MISFIT * spread + 1e-5 && self.hollow(1.0) + self.hollow(-1.0) < 2.0 * MOST_BULGE
    }
}

fn unit_normal(corners: &[Vector; 3]) -> Vector {
    vector_area(corners).try_normalize(0.0).unwrap_or_default()
}

/// How a mesh's triangles join.
struct Joins {
    patches: Vec<Patch>,
    /// Corners that share a normal, each as `3 × triangle + corner`.
    corners: Sets,
    /// Triangles of one smooth face.
    faces: Sets,
    /// The ends of each sharp edge, and a triangle on each side.
    sharp_edges: Vec<([u32; 2], [usize; 2])>,
    /// Triangles beside an edge that is nearly smooth, but whose chords stray too far.
    coarse: Vec<bool>,
}

impl Joins {
    /// `None` if no smooth edge bends.
    fn of(mesh: &TriangleMesh) -> Option<Self> {
        let count = mesh.triangles.len();
        let mut joins = Self {
            patches: vec![Patch::default(); count],
            corners: Sets::new(3 * count),
            faces: Sets::new(count),
            sharp_edges: Vec::new(),
            coarse: vec![false; count],
        };
        let areas = Vec::from_iter(mesh.faces().map(|face| vector_area(&face).cast::<f32>()));
        let mut bends = false;
        for_each_edge(mesh, |sides| {
            let (one, other) = (sides[0], sides[sides.len() - 1]);
            let triangles = [one.triangle(), other.triangle()];
            let [first, second] = triangles.map(|it| areas[it].cast::<f64>());
            let angle = first.cross(&second).norm().atan2(first.dot(&second));
            let [from, to] = one.edge.map(|end| mesh.vertices[end as usize]);
            let width = 2.0 * first.norm().max(second.norm()) / (to - from).norm();
            let (is_gentle, bulge) = (sides.len() == 2 && angle < SHARP, angle * width / 8.0);
            if is_gentle && bulge <= MOST_BULGE {
                bends |= bulge > LEAST_BULGE;
                joins.faces.join(triangles[0], triangles[1]);
                for end in one.edge {
                    let [ours, theirs] = triangles.map(|triangle| {
                        let corner = mesh.triangles[triangle].iter().position(|&it| it == end);
                        3 * triangle + corner.unwrap_or(0)
                    });
                    joins.corners.join(ours, theirs);
                }
                return;
            }
            for side in sides {
                joins.patches[side.triangle()].sharp |= 1 << (side.index % 3);
                joins.coarse[side.triangle()] |= is_gentle;
            }
            joins.sharp_edges.push((one.edge, triangles));
        });
        bends.then_some(joins)
    }

    /// Each corner's normal, by Max's weights, which are exact on spheres and cylinders.
    fn normals(&mut self, mesh: &TriangleMesh) -> Vec<Vector3<f32>> {
        let mut sums = vec![Vector3::<f32>::zeros(); 3 * mesh.triangles.len()];
        for (triangle, face) in mesh.faces().enumerate() {
            for corner in 0..3 {
                let [next, last] = [1, 2].map(|turn| face[(corner + turn) % 3] - face[corner]);
                let weighted = next.cross(&last) / (next.norm_squared() * last.norm_squared());
                sums[self.corners.find(3 * triangle + corner)] += weighted.cast::<f32>();
            }
        }
        // The least of a set stands for it, so it is overwritten last.
        for corner in (0..sums.len()).rev() {
            sums[corner] = sums[self.corners.find(corner)];
        }
        sums
    }

    /// Fits the patches, and keeps those of faces that are smooth nearly throughout.
    fn fit_patches(&mut self, mesh: &TriangleMesh) {
        let normals = self.normals(mesh);
        let mut tallies = vec![[0_u32; 2]; self.patches.len()];
        for (triangle, patch) in self.patches.iter_mut().enumerate() {
            let normals = [0, 1, 2].map(|it| normals[3 * triangle + it].cast::<f64>().normalize());
            patch.smooth = patch.fit(&mesh.corners(triangle), normals);
            if patch.is_curved() {
                let misfits = !patch.smooth || self.coarse[triangle];
                tallies[self.faces.find(triangle)][usize::from(misfits)] += 1;
            }
        }
        for (triangle, patch) in self.patches.iter_mut().enumerate() {
            let [fits, misfits] = tallies[self.faces.find(triangle)].map(f64::from);
            patch.smooth &= misfits < MOST_MISFITS * (fits + misfits);
        }
    }

    fn vertices(&self, mesh: &TriangleMesh) -> Vec<Vertex> {
        let mut ends = Vec::new();
        for &([from, to], triangles) in &self.sharp_edges {
            let is_smooth = triangles.iter().any(|&it| self.patches[it].smooth);
            ends.extend([(from, to, is_smooth), (to, from, is_smooth)]);
        }
        ends.sort_unstable();
        let mut vertices = vec![Vertex::OnFace; mesh.vertices.len()];
        for edges in ends.chunk_by(|a, b| a.0 == b.0) {
            vertices[edges[0].0 as usize] = match *edges {
                [(at, before, true), (_, after, true)] => {
                    Curve::through([before, at, after].map(|it| mesh.vertices[it as usize]))
                        .map_or(Vertex::Corner, Vertex::OnCurve)
                }
                _ => Vertex::Corner,
            };
        }
        vertices
    }
}

impl Curve {
    /// The parabola through three points, at the second, if it keeps close to their chords.
    fn through([before, at, after]: [Vector; 3]) -> Option<Self> {
        let (early, late) = (at - before, after - at);
        let lengths = [early.norm(), late.norm()];
        let (early, late) = (early / lengths[0], late / lengths[1]);
        let curvature = (late - early) * (2.0 / (lengths[0] + lengths[1]));
        let spacing = lengths[0].max(lengths[1]);
        let bulge = curvature.norm() * spacing * spacing / 8.0;
        ((late - early).norm() < SHARP && bulge <= MOST_BULGE).then(|| Self {
            tangent: (early * lengths[1] + late * lengths[0]).normalize().cast(),
            curvature: curvature.cast(),
            spacing: spacing as f32,
        })
    }
}

impl Curvature {
    /// `None` for a mesh with no smooth curved face. It must be welded, and wound alike.
    pub fn of(mesh: &TriangleMesh) -> Option<Self> {
        let mut joins = (mesh.triangles.len() <= MOST_TRIANGLES).then(|| Joins::of(mesh))??;
        joins.fit_patches(mesh);
        (joins.patches.iter().any(|patch| patch.smooth)).then(|| Self {
            vertices: joins.vertices(mesh),
            patches: joins.patches,
        })
    }
}
