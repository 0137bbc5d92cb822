//! A six-axis damper that critically damps each mode of a mechanism held on a spring.

use serde::{Deserialize, Serialize};

use super::solver_body::{join, wrench};
use super::{Block, Six, SolverBody};
use crate::math::{Twist, Vector, Wrench};

/// The eigenvalues take about a dozen. The cap only bounds the tick's work.
const MAX_ITERATIONS: usize = 100;

/// A symmetric, positive semidefinite damping matrix in world axes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Damper(Block);

/// One value for the three linear axes, and one for the three angular.
fn per_axis([linear, angular]: [f64; 2]) -> Six {
    join(&Vector::repeat(linear), &Vector::repeat(angular))
}

impl Damper {
    /// What `damping` lacks to be critical for a spring of `stiffness`, on the axes that are
    /// `wanted`. Each is linear, then angular.
    ///
    /// `inertia` is that of the motions that unit wrenches cause, with the spring attached. It is
    /// zero in a blocked direction, which therefore gets no damping.
    pub(crate) fn critical(
        inertia: &Block,
        stiffness: [f64; 2],
        damping: [f64; 2],
        wanted: [bool; 2],
    ) -> Option<Self> {
        // In coordinates where the spring is the identity, each eigenvalue is 1 / frequency².
        let root = Block::from_diagonal(&per_axis(stiffness.map(f64::sqrt)));
        let scaled = Some(root * inertia * root).filter(|it| it.sum().is_finite())?;
        let modes = scaled.try_symmetric_eigen(1e-9, MAX_ITERATIONS)?;
        let present = per_axis([0, 1].map(|it| match stiffness[it] > 0.0 {
            true => damping[it] / stiffness[it],
            false => 0.0,
        }));
        let wanted = per_axis(wanted.map(f64::from));
        let mut matrix = Block::zeros();
        for (shape, value) in modes.eigenvectors.column_iter().zip(&modes.eigenvalues) {
            let lacking = 2.0 * value.max(0.0).sqrt() - shape.dot(&shape.component_mul(&present));
            let wrench = (root * shape).component_mul(&wanted);
            matrix += wrench * wrench.transpose() * lacking.max(0.0);
        }
        Some(Self(matrix))
    }

    /// The wrench for a relative velocity.
    pub(crate) fn wrench(&self, velocity: &Twist) -> Wrench {
        wrench(&(self.0 * join(&velocity.linear, &velocity.angular)))
    }

    /// Adds it implicitly at `lever` to a body's step. It is slack if that point moves by `damper_rest`.
    pub(crate) fn attach(
        &self,
        body: &mut SolverBody,
        lever: &Vector,
        damper_rest: &Twist,
        period: f64,
    ) {
        let mut carry = Block::identity();
        (carry.fixed_view_mut::<3, 3>(0, 3)).copy_from(&-lever.cross_matrix());
        let resistance = carry.tr_mul(&self.0) / period;
        body.stiffness += resistance * carry;
        body.pull += resistance * join(&damper_rest.linear, &damper_rest.angular);
    }
}
