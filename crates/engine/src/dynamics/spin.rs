//! The free rotation of a rigid body, by the implicit midpoint rule on Euler's equations.
//!
//! The rule keeps both the energy and the size of the angular momentum, at any step.

use crate::math::{Matrix, Vector};

/// The angular velocity over a step and at its end, in the axes that the body starts in.
pub(crate) fn free_spin(inertia: &Matrix, start: &Vector, period: f64) -> (Vector, Vector) {
    let (mut middle, half) = (*start, period / 2.0);
    for _ in 0..4 {
        let momentum = inertia * middle;
        let error = momentum - inertia * start + middle.cross(&momentum) * half;
        if error.norm_squared() <= 1e-24 * momentum.norm_squared() {
            break;
        }
        let slope = inertia + (middle.cross_matrix() * inertia - momentum.cross_matrix()) * half;
        middle -= slope.lu().solve(&error).unwrap_or_default();
    }
    // At radians a step Newton's method may stop short, which must not add energy.
    let end = 2.0 * middle - start;
    let energy = |spin: &Vector| spin.dot(&(inertia * spin));
    let scale = (energy(start) / energy(&end).max(f64::MIN_POSITIVE)).sqrt();
    (middle, end * scale.min(1.0))
}

/// The gyroscopic change of angular velocity in each half step, for a link that turns at `during`.
pub(crate) fn precession(inertia: &Matrix, during: &Vector, period: f64) -> Vector {
    let torque = (inertia * during).cross(during);
    inertia.try_inverse().unwrap_or_default() * torque * (period / 2.0)
}
