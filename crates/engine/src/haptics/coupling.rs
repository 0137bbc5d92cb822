//! The virtual coupling: a six-axis spring and damper between a device and the body it holds.

use serde::{Deserialize, Serialize};

use crate::math::{Pose, Rotation, Twist, Vector, Wrench, pose};

/// The seconds in which a gain that is changing grows or shrinks by a factor of e.
const EASING: f64 = 0.15;
/// A gain below this is as good as none.
const NO_GAIN: f64 = 1e-9;

/// Whether a held body has inertia.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// No inertia and no weight: it moves only when moved.
    First,
    /// It has mass.
    #[default]
    Second,
}

/// The coupling's gains. Zero angular gains make a grip that passes force alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gains {
    pub stiffness: f64,
    pub damping: f64,
    pub angular_stiffness: f64,
    pub angular_damping: f64,
    /// Whether the linear and the angular damping were derived from the held body alone. The world
    /// then adds what the rest of that body's mechanism needs.
    pub derived_damping: [bool; 2],
}

impl Gains {
    pub fn scaled(&self, share: f64) -> Self {
        Self {
            stiffness: self.stiffness * share,
            damping: self.damping * share,
            angular_stiffness: self.angular_stiffness * share,
            angular_damping: self.angular_damping * share,
            ..*self
        }
    }

    /// These gains, `interval` seconds further on their way to `target`. They move by ratios, so
    /// that force changes by a small share of itself however far the gains have to go.
    pub fn eased(&self, target: &Self, interval: f64) -> Self {
        let share = interval / (interval + EASING);
        let ease = |from: f64, to: f64| match to > from {
            true => to.min((from * (1.0 + share)).max(to * share)),
            false if from < NO_GAIN => to,
            false => to.max(from * (1.0 - share)),
        };
        Self {
            stiffness: ease(self.stiffness, target.stiffness),
            damping: ease(self.damping, target.damping),
            angular_stiffness: ease(self.angular_stiffness, target.angular_stiffness),
            angular_damping: ease(self.angular_damping, target.angular_damping),
            ..*target
        }
    }
}

/// The device's end of the coupling, in the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hand {
    pub pose: Pose,
    pub velocity: Twist,
}

impl Hand {
    /// A hand that stands still.
    pub fn at_rest(pose: Pose) -> Self {
        Self {
            pose,
            velocity: Twist::default(),
        }
    }

    /// This hand, `seconds` later at the same velocity.
    pub fn after(&self, seconds: f64) -> Self {
        let moved = self.velocity * seconds;
        let mut rotation = Rotation::from_scaled_axis(moved.angular) * self.pose.rotation;
        rotation.renormalize_fast();
        Self {
            pose: pose(self.pose.translation.vector + moved.linear, rotation),
            ..*self
        }
    }

    /// The frame that this hand carries rigidly at `offset`.
    pub fn carrying(&self, offset: &Pose) -> Self {
        let lever = self.pose.rotation * offset.translation.vector;
        Self {
            pose: self.pose * offset,
            velocity: self.velocity.at(&lever),
        }
    }
}

/// A damper's wrench, cut down to the size of the spring's.
///
/// Their sum then vanishes in free space, grows from nothing at first touch, and never pulls.
pub(super) fn no_stronger_than(damper: &Wrench, spring: &Wrench) -> Wrench {
    Wrench {
        force: shortened(&damper.force, spring.force.norm()),
        torque: shortened(&damper.torque, spring.torque.norm()),
    }
}

/// The same direction, at no more than `length`.
pub(super) fn shortened(vector: &Vector, length: f64) -> Vector {
    let norm = vector.norm();
    // The norm of a vanishing vector underflows.
    if length == 0.0 {
        Vector::zeros()
    } else if norm > length {
        vector * (length / norm)
    } else {
        *vector
    }
}
