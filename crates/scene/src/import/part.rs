//! One part of a mesh file: a mesh that its instances share, and where this one stands.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tangere_engine::geometry::TriangleMesh;
use tangere_engine::math::{Matrix, Pose, Rotation, Vector, pose};

/// Leaves room, within the limit on a body's name, for a number and a file's name.
const LONGEST_NAME: usize = 80;
/// A placement is rigid if it distorts by no more than the rounding of single precision does.
const RIGID: f64 = 1e-6;

/// Any affine map: it may scale, shear and mirror.
pub(super) type Transform = nalgebra::Matrix4<f64>;

/// One object, node or instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeshPart {
    pub name: String,
    /// Its place in the product tree: the assemblies that hold it, outermost first, and then itself.
    pub path: Vec<String>,
    /// What it would be called if instances had no names of their own. Scenes may use that too.
    pub(super) product_name: String,
    /// In sRGB, if the file gives one.
    pub colour: Option<[u8; 3]>,
    #[serde(skip)]
    pub(super) mesh: Arc<TriangleMesh>,
    /// Of the mesh, before it is placed.
    bounds: [Vector; 2],
    pub(super) transform: Transform,
}

impl MeshPart {
    pub(crate) fn new(name: &str, mesh: TriangleMesh) -> Self {
        Self {
            name: name_or_default(name),
            path: Vec::new(),
            colour: None,
            product_name: name_or_default(name),
            bounds: mesh.bounds(),
            mesh: Arc::new(mesh),
            transform: Transform::identity(),
        }
    }

    /// What all the instances of its solid have in common.
    pub fn shared(&self) -> &Arc<TriangleMesh> {
        &self.mesh
    }

    pub fn triangles(&self) -> usize {
        self.mesh.triangles.len()
    }

    /// The linear part of its placement.
    pub fn linear(&self) -> Matrix {
        self.transform.fixed_view::<3, 3>(0, 0).into_owned()
    }

    fn shift(&self) -> Vector {
        self.transform.fixed_view::<3, 1>(0, 3).into_owned()
    }

    /// Its triangles, where the file places them.
    pub fn into_mesh(self) -> TriangleMesh {
        let (linear, shift) = (self.linear(), self.shift());
        let mut mesh = Arc::unwrap_or_clone(self.mesh);
        if self.transform != Transform::identity() {
            (mesh.vertices.iter_mut()).for_each(|vertex| *vertex = linear * *vertex + shift);
        }
        // A mirror would turn the surface inside out.
        if linear.determinant() < 0.0 {
            mesh.triangles.iter_mut().for_each(|it| it.swap(1, 2));
        }
        mesh
    }

    /// A box around it, which is tight unless it is turned.
    pub fn bounds(&self) -> [Vector; 2] {
        let [low, high] = self.bounds;
        let middle = self.linear() * (low + high) / 2.0 + self.shift();
        let half = self.linear().abs() * (high - low) / 2.0;
        [middle - half, middle + half]
    }

    /// The rigid motion in its placement, and the part without that. Instances that differ only in
    /// pose leave equal parts.
    pub(crate) fn unplaced(&self) -> (Pose, Self) {
        let (linear, scale) = (self.linear(), self.linear().determinant().cbrt());
        let distortion = (linear.tr_mul(&linear) / scale.powi(2) - Matrix::identity()).amax();
        let (mut turn, mut rest) = (Rotation::identity(), linear);
        if scale > 0.0 && distortion < RIGID {
            let axes = nalgebra::Rotation3::from_matrix_unchecked(linear / scale);
            turn = Rotation::new_normalize(Rotation::from_rotation_matrix(&axes).into_inner());
            let round = format!("{scale:.3e}").parse().unwrap_or(scale);
            let is_round = (round / scale - 1.0).abs() < RIGID;
            rest = Matrix::identity()
                * if is_round {
                    round
                } else {
                    f64::from(scale as f32)
                };
        }
        let part = Self {
            transform: rest.to_homogeneous(),
            ..self.clone()
        };
        (pose(self.shift(), turn), part)
    }
}

pub(super) fn name_or_default(name: &str) -> String {
    match shortened(name) {
        name if name.is_empty() => "part".to_owned(),
        name => name,
    }
}

/// A name from a file, as it can be shown and typed.
pub(super) fn shortened(name: &str) -> String {
    let letters = name.trim().chars().take(LONGEST_NAME);
    let name = String::from_iter(letters.map(|it| if it.is_control() { ' ' } else { it }));
    name.trim().to_owned()
}
