//! A body as the solver sees it: a quadratic cost on its displacement.

use super::{Block, Six};
use crate::math::{Matrix, Twist, Vector, Wrench};

/// Over one step, inertia, springs and dampers all act as springs, so `attach` adds any of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct SolverBody {
    pub(super) stiffness: Block,
    /// The wrench on the body if it stays where it is.
    pub(super) pull: Six,
    /// The solver's first guess, and its answer.
    pub(super) motion: Six,
    pub(super) direction: Six,
    /// If it is a link, the stiffness of all that it is jointed to. Otherwise zero.
    pub(super) mechanism_stiffness: f64,
}

pub(super) fn join(linear: &Vector, angular: &Vector) -> Six {
    Six::new(
        linear.x, linear.y, linear.z, angular.x, angular.y, angular.z,
    )
}

pub(super) fn split(six: &Six) -> Twist {
    Twist {
        linear: Vector::new(six[0], six[1], six[2]),
        angular: Vector::new(six[3], six[4], six[5]),
    }
}

pub(super) fn wrench(six: &Six) -> Wrench {
    let Twist { linear, angular } = split(six);
    Wrench {
        force: linear,
        torque: angular,
    }
}

impl SolverBody {
    /// Adds a spring at `lever` that is slack when that point has moved by `target`.
    pub fn attach(&mut self, lever: &Vector, linear: f64, angular: &Matrix, target: &Twist) {
        let cross = lever.cross_matrix() * linear;
        let turning = angular - cross * lever.cross_matrix();
        for i in 0..3 {
            self.stiffness[(i, i)] += linear;
            for j in 0..3 {
                self.stiffness[(i + 3, j)] += cross[(i, j)];
                self.stiffness[(j, i + 3)] += cross[(i, j)];
                self.stiffness[(i + 3, j + 3)] += turning[(i, j)];
            }
        }
        let wrench = Wrench {
            force: target.linear * linear,
            torque: angular * target.angular,
        };
        self.push(&wrench.about(&-lever));
    }

    /// Adds a constant load.
    pub fn push(&mut self, wrench: &Wrench) {
        self.pull += join(&wrench.force, &wrench.torque);
    }

    /// Adds a `share` of another's springs and loads.
    pub fn add(&mut self, other: &Self, share: f64) {
        self.stiffness += other.stiffness * share;
        self.pull += other.pull * share;
    }

    /// A copy with its stiffness and its load each scaled.
    pub(crate) fn scaled(&self, stiffness: f64, load: f64) -> Self {
        Self {
            stiffness: self.stiffness * stiffness,
            pull: self.pull * load,
            ..*self
        }
    }

    /// Adds a slack spring along the one coordinate that `direction` measures.
    pub(crate) fn stiffen(&mut self, direction: &Wrench, stiffness: f64) {
        let direction = join(&direction.force, &direction.torque);
        self.stiffness += direction * direction.transpose() * stiffness;
    }

    /// Moves the place where the springs so far would take the body.
    pub(crate) fn shift(&mut self, by: &Twist) {
        self.pull += self.stiffness * join(&by.linear, &by.angular);
    }

    /// Keeps the stiffness alone, so that the body would stay where it is.
    pub fn relax(&mut self) {
        (self.pull, self.motion) = (Six::zeros(), Six::zeros());
    }

    pub fn guess(&mut self, motion: &Twist) {
        self.motion = join(&motion.linear, &motion.angular);
    }

    pub fn motion(&self) -> Twist {
        split(&self.motion)
    }

    /// The energy in its springs at its motion, above the least that they could have.
    pub(crate) fn cost(&self) -> f64 {
        let unbalanced = self.stiffness * self.motion - self.pull;
        let factor = self.stiffness.cholesky();
        factor.map_or(0.0, |it| unbalanced.dot(&it.solve(&unbalanced)) / 2.0)
    }

    /// The wrench on the body if it stays where it is.
    pub(crate) fn pull(&self) -> Wrench {
        wrench(&self.pull)
    }

    /// Against translation, which is the same in every direction. A link counts its mechanism.
    pub(crate) fn linear_stiffness(&self) -> f64 {
        if self.mechanism_stiffness > 0.0 {
            self.mechanism_stiffness
        } else {
            self.stiffness[(0, 0)]
        }
    }
}
