//! Six-axis motions and forces.

use std::ops::{Add, Mul, Neg, Sub};

use serde::{Deserialize, Serialize};

use super::{Pose, Rotation, Vector};

/// A velocity, or a small displacement, of a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Twist {
    pub linear: Vector,
    pub angular: Vector,
}

/// A force, and a torque about a point that the owner of the value specifies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wrench {
    pub force: Vector,
    pub torque: Vector,
}

/// The shortest turn from `from` to `to`, as a rotation vector in world axes.
fn rotation_between(from: &Rotation, to: &Rotation) -> Vector {
    let turn = to * from.inverse();
    let sine = turn.imag().norm();
    if sine == 0.0 {
        return Vector::zeros();
    }
    turn.imag() * (2.0 * sine.atan2(turn.w.abs()) / sine).copysign(turn.w)
}

impl Twist {
    /// The displacement that carries the frame `from` to the frame `to`.
    pub fn between(from: &Pose, to: &Pose) -> Self {
        Self {
            linear: to.translation.vector - from.translation.vector,
            angular: rotation_between(&from.rotation, &to.rotation),
        }
    }

    /// The same rigid motion, measured at a point `offset` away.
    pub fn at(&self, offset: &Vector) -> Self {
        Self {
            linear: self.linear + self.angular.cross(offset),
            angular: self.angular,
        }
    }

    pub fn is_finite(&self) -> bool {
        (self.linear.sum() + self.angular.sum()).is_finite()
    }
}

impl Wrench {
    /// The same load, with its torque taken about a point `offset` away.
    pub fn about(&self, offset: &Vector) -> Self {
        Self {
            force: self.force,
            torque: self.torque - offset.cross(&self.force),
        }
    }

    /// Power along a velocity, or work along a displacement.
    pub fn dot(&self, motion: &Twist) -> f64 {
        self.force.dot(&motion.linear) + self.torque.dot(&motion.angular)
    }

    pub fn is_finite(&self) -> bool {
        (self.force.sum() + self.torque.sum()).is_finite()
    }
}

macro_rules! vector_space {
    ($name:ident, $first:ident, $second:ident) => {
        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self {
                    $first: self.$first + other.$first,
                    $second: self.$second + other.$second,
                }
            }
        }

        impl Mul<f64> for $name {
            type Output = Self;
            fn mul(self, factor: f64) -> Self {
                Self {
                    $first: self.$first * factor,
                    $second: self.$second * factor,
                }
            }
        }

        impl Neg for $name {
            type Output = Self;
            fn neg(self) -> Self {
                self * -1.0
            }
        }

        impl Sub for $name {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                self + -other
            }
        }
    };
}

vector_space!(Twist, linear, angular);
vector_space!(Wrench, force, torque);
