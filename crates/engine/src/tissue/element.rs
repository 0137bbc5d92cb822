//! One linear tetrahedron of corotated elastic material.
//!
//! Strain is measured after taking out the nearest rotation. That is never a reflection, so an
//! element that is turned inside out pushes itself back.

use crate::math::{Matrix, Rotation, Vector};

/// The corners at the ends of each edge.
pub(super) const EDGES: [[usize; 2]; 6] = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];
/// Newton's method has found the rotation once a step is under this many radians, since the next
/// would be about its square.
const LAST_TURN: f64 = 1e-3;

#[derive(Clone, Debug)]
pub(super) struct Element {
    pub(super) nodes: [u32; 4],
    pub(super) mass: f64,
    pub(super) piece: usize,
    /// At rest: the volume, and the gradient of each corner's weight.
    volume: f64,
    gradients: [Vector; 4],
    /// The last rotation found, which warm-starts the next search.
    rotation: Rotation,
}

/// An element's forces, and the terms of its stiffness matrix.
pub(super) struct Response {
    pub(super) forces: [Vector; 4],
    gradients: [Vector; 4],
    /// The moduli of the three terms of [`Self::block`], times the volume.
    moduli: [f64; 3],
}

/// Six times the signed volume.
pub(super) fn six_volume([a, b, c, d]: &[Vector; 4]) -> f64 {
    (b - a).cross(&(c - a)).dot(&(d - a))
}

impl Element {
    pub(super) fn new(nodes: [u32; 4], rest: &[Vector], density: f64, piece: usize) -> Self {
        let mut element = Self {
            nodes,
            mass: 0.0,
            piece,
            volume: 0.0,
            gradients: Default::default(),
            rotation: Rotation::identity(),
        };
        element.reshape(rest);
        element.mass = density * element.volume;
        element
    }

    pub(super) fn corners(&self, places: &[Vector]) -> [Vector; 4] {
        self.nodes.map(|node| places[node as usize])
    }

    /// Recomputes the rest shape, keeping the mass.
    pub(super) fn reshape(&mut self, rest: &[Vector]) {
        let corners = self.corners(rest);
        let [a, b, c] = [1, 2, 3].map(|corner| corners[corner] - corners[0]);
        let size = six_volume(&corners);
        let [a, b, c] = [b.cross(&c), c.cross(&a), a.cross(&b)].map(|normal| normal / size);
        (self.volume, self.gradients) = (size / 6.0, [-a - b - c, a, b, c]);
    }

    fn deformation(&self, positions: &[Vector]) -> Matrix {
        let corners = self.corners(positions);
        let term = |at: usize| (corners[at] - corners[0]) * self.gradients[at].transpose();
        term(1) + term(2) + term(3)
    }

    #[cfg(test)]
    pub(super) fn energy(&self, positions: &[Vector], material: &super::SoftMaterial) -> f64 {
        let deformation = self.deformation(positions);
        let rotation = nearest_rotation(&deformation, self.rotation);
        let strain = strain(&deformation, rotation.to_rotation_matrix().matrix());
        let (shear, lame) = material.lame();
        self.volume * (shear * strain.norm_squared() + lame / 2.0 * strain.trace().powi(2))
    }

    pub(super) fn respond(&mut self, positions: &[Vector], (shear, lame): (f64, f64)) -> Response {
        let deformation = self.deformation(positions);
        self.rotation = nearest_rotation(&deformation, self.rotation);
        let axes = self.rotation.to_rotation_matrix().into_inner();
        let strain = strain(&deformation, &axes);
        let stress = strain * (2.0 * shear) + Matrix::from_diagonal_element(lame * strain.trace());
        // Tension resists turning, as in a taut string. Left out, a hard pull would flutter. This
        // bounds the mean of the two greatest principal stresses.
        let mean = stress.trace() / 3.0;
        let spread = (stress - Matrix::from_diagonal_element(mean)).norm();
        let taut = (mean + spread / 6.0_f64.sqrt()).max(0.0) / 2.0;
        let traction = axes * stress * -self.volume;
        Response {
            forces: self.gradients.map(|gradient| traction * gradient),
            gradients: self.gradients.map(|gradient| axes * gradient),
            moduli: [lame, shear - taut, shear + taut].map(|modulus| modulus * self.volume),
        }
    }
}

impl Response {
    /// The stiffness block: how the force on one corner falls as another moves.
    pub(super) fn block(&self, on: usize, moved: usize) -> Matrix {
        let (ours, theirs) = (&self.gradients[on], &self.gradients[moved]);
        let outer = ours * theirs.transpose();
        outer * self.moduli[0]
            + outer.transpose() * self.moduli[1]
            + Matrix::from_diagonal_element(self.moduli[2] * ours.dot(theirs))
    }
}

fn strain(deformation: &Matrix, axes: &Matrix) -> Matrix {
    let stretch = axes.tr_mul(deformation);
    (stretch + stretch.transpose()) / 2.0 - Matrix::identity()
}

/// The polar decomposition's rotation, by Newton's method from a guess, or else by SVD.
fn nearest_rotation(deformation: &Matrix, mut guess: Rotation) -> Rotation {
    for _ in 0..4 {
        let stretch = guess.to_rotation_matrix().matrix().tr_mul(deformation);
        let skew = stretch - stretch.transpose();
        let curvature =
            Matrix::from_diagonal_element(stretch.trace()) - (stretch + stretch.transpose()) / 2.0;
        let convex = curvature.m11 > 0.0
            && curvature.m11 * curvature.m22 > curvature.m12 * curvature.m12
            && curvature.determinant() > 1e-6;
        let Some(inverse) = curvature.try_inverse().filter(|_| convex) else {
            break;
        };
        let turn = inverse * Vector::new(skew.m32, skew.m13, skew.m21);
        let step = nalgebra::Quaternion::from_parts(1.0, turn / 2.0);
        guess = Rotation::new_normalize(guess.into_inner() * step);
        if turn.norm_squared() < LAST_TURN * LAST_TURN {
            return guess;
        }
    }
    let parts = deformation.try_svd(true, true, 1e-12, 100);
    let Some((mut left, right)) = parts.and_then(|parts| parts.u.zip(parts.v_t)) else {
        return guess;
    };
    if (left * right).determinant() < 0.0 {
        // The least singular value comes last, and is the cheapest to call negative.
        left.column_mut(2).neg_mut();
    }
    Rotation::from_rotation_matrix(&nalgebra::Rotation3::from_matrix_unchecked(left * right))
}
