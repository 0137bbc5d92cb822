//! Mass, centre of mass and inertia, and their integration over a triangle mesh.

use serde::{Deserialize, Serialize};

mod overlap;

use super::TriangleMesh;
use super::mesh::vector_area;
use super::winding::{Owned, Solids};
use crate::math::{Matrix, Pose, Vector, place};

/// How thick an open surface counts as when a density gives its mass, in metres.
const SHELL_THICKNESS: f64 = 1e-3;
/// The least ratio of two principal moments. It keeps a needle's inertia invertible.
const LEAST_MOMENT: f64 = 1e-8;

/// How a body's mass is spread, in the body's own frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MassProperties {
    pub mass: f64,
    pub centre: Vector,
    /// About the centre of mass; positive definite.
    pub inertia: Matrix,
}

impl MassProperties {
    /// A mass at the origin whose principal axes are the frame's, given its moments per kilogram.
    pub fn principal(mass: f64, moments: Vector) -> Self {
        Self {
            mass,
            centre: Vector::zeros(),
            inertia: Matrix::from_diagonal(&(moments * mass)),
        }
    }

    /// At a density of 1: the union of a welded mesh's solids or, if it is open, a thin shell.
    /// The mesh must have some area.
    pub fn of_mesh(mesh: &TriangleMesh) -> Self {
        Self::of_meshes(&[mesh])
    }

    /// The same for several meshes, none of which is a cavity in another. Sheets that are lighter
    /// than the solids beside them are taken for construction aids, and weigh nothing.
    pub fn of_meshes(meshes: &[&TriangleMesh]) -> Self {
        let found = Vec::from_iter(meshes.iter().map(|mesh| Solids::of(mesh)));
        let all = || found.iter().zip(meshes);
        let faces = all().enumerate().flat_map(|(at, (solids, mesh))| {
            let faces = solids.faces(mesh);
            faces.map(move |(solid, face)| (solid * meshes.len() + at, face))
        });
        let several = found.iter().map(|it| it.count).sum::<usize>() > 1;
        let solid = solid(faces.clone()).map(|sum| match several {
            true => sum.less_overlaps(faces),
            false => sum,
        });
        let sheets = || shell(all().flat_map(|(solids, mesh)| solids.sheets(mesh)));
        let mut whole = match solid.map(|solid| (solid, sheets())) {
            Some((solid, sheets)) if sheets.mass > solid.mass => solid.joined(&sheets),
            Some((solid, _)) => solid,
            None => shell(meshes.iter().flat_map(|mesh| mesh.faces())),
        };
        let floor = LEAST_MOMENT * whole.inertia.trace();
        if whole.inertia.symmetric_eigenvalues().min() < floor {
            whole.inertia += Matrix::identity() * floor;
        }
        whole
    }

    /// From the sum of some solids at a density of 1, to their union. Their `faces` face out.
    pub(super) fn less_overlaps(self, faces: impl Iterator<Item = Owned> + Clone) -> Self {
        let excess = overlap::excess(faces.map(|(at, it)| (at, it.map(|it| it - self.centre))));
        if !(1e-9 * self.mass..self.mass).contains(&excess.mass.abs()) {
            return self;
        }
        let excess = excess.measured_from(&self.centre);
        let union = self.joined(&excess.with_mass(-excess.mass));
        // The excess is sampled, so a small remainder could be anything.
        match union.is_possible() {
            true => union,
            false => self.with_mass(union.mass),
        }
    }

    /// Whether its inertia is one that some body could have, to the digits that files give.
    pub fn is_possible(&self) -> bool {
        let sum = self.inertia.trace();
        let fits = |moment: &f64| (LEAST_MOMENT * sum..0.51 * sum).contains(moment);
        self.inertia.iter().all(|it| it.is_finite())
            && self.inertia.symmetric_eigenvalues().iter().all(fits)
    }

    /// The same distribution, scaled to `mass`.
    pub fn with_mass(&self, mass: f64) -> Self {
        Self {
            mass,
            centre: self.centre,
            inertia: self.inertia * (mass / self.mass),
        }
    }

    /// The same properties in the parent frame, given this frame's `pose` in it.
    pub fn placed(&self, pose: &Pose) -> Self {
        let turn = pose.rotation.to_rotation_matrix().into_inner();
        Self {
            mass: self.mass,
            centre: place(pose, &self.centre),
            inertia: turn * self.inertia * turn.transpose(),
        }
    }

    /// The combined properties of two masses.
    pub(crate) fn joined(&self, other: &Self) -> Self {
        let mass = self.mass + other.mass;
        let apart = other.centre - self.centre;
        let spread = apart * apart.transpose() * (self.mass * other.mass / mass);
        Self {
            mass,
            centre: self.centre + apart * (other.mass / mass),
            inertia: self.inertia + other.inertia + inertia_of(&spread),
        }
    }
}

fn inertia_of(spread: &Matrix) -> Matrix {
    Matrix::identity() * spread.trace() - spread
}

/// The integrals of 1, x and x xᵀ over a mass.
#[derive(Default)]
struct Moments {
    mass: f64,
    first: Vector,
    second: Matrix,
}

impl Moments {
    /// Adds a triangle (3 `corners`), or the tetrahedron that joins it to the origin (4).
    fn add(&mut self, [a, b, c]: &[Vector; 3], corners: f64, mass: f64) {
        let sum = a + b + c;
        let squares: Matrix = [a, b, c, &sum].iter().map(|x| *x * x.transpose()).sum();
        self.mass += mass;
        self.first += sum * (mass / corners);
        self.second += squares * (mass / (corners * (corners + 1.0)));
    }

    fn spread(&self) -> Matrix {
        self.second - self.first * self.first.transpose() / self.mass
    }

    fn measured_from(&self, origin: &Vector) -> MassProperties {
        MassProperties {
            mass: self.mass,
            centre: origin + self.first / self.mass,
            inertia: inertia_of(&self.spread()),
        }
    }
}

fn shell(faces: impl Iterator<Item = [Vector; 3]>) -> MassProperties {
    // A part may lie far from its own origin, where the sums would cancel.
    let (mut moments, mut origin) = (Moments::default(), None);
    for face in faces {
        let origin = *origin.get_or_insert(face[0]);
        let mass = vector_area(&face).norm() * SHELL_THICKNESS;
        moments.add(&face.map(|corner| corner - origin), 3.0, mass);
    }
    moments.measured_from(&origin.unwrap_or_default())
}

/// What lies behind some faces, if a body could be so.
fn solid(faces: impl Iterator<Item = Owned> + Clone) -> Option<MassProperties> {
    // A gap is closed by a cone to the origin, so that is put in the middle.
    let origin = shell(faces.clone().map(|it| it.1)).centre;
    let mut moments = Moments::default();
    for (_, face) in faces {
        let face = face.map(|corner| corner - origin);
        moments.add(&face, 4.0, vector_area(&face).dot(&face[0]) / 3.0);
    }
    (moments.mass > 0.0 && moments.spread().cholesky().is_some())
        .then(|| moments.measured_from(&origin))
}

#[cfg(test)]
mod tests;
