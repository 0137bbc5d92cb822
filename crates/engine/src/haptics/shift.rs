//! The offset between a device and the hand that a replica is driven with.

use serde::{Deserialize, Serialize};

use super::Hand;
use crate::math::{Pose, Rotation, Vector, pose};

/// When a scene update moves a held body, the hand is moved with it by this much, so that the
/// spring between them keeps its stretch. On a server it is always zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    /// In world axes.
    linear: Vector,
    /// In the hand's own frame, so that the stretch keeps its axes too.
    turn: Rotation,
}

impl Shift {
    pub fn between(device: &Pose, hand: &Pose) -> Self {
        let mut turn = device.rotation.inverse() * hand.rotation;
        turn.renormalize_fast();
        Self {
            linear: hand.translation.vector - device.translation.vector,
            turn,
        }
    }

    /// How far it moves the hand's origin, in m.
    pub fn distance(&self) -> f64 {
        self.linear.norm()
    }

    /// The hand in the world, for this device.
    pub fn apply(&self, device: &Hand) -> Hand {
        let position = device.pose.translation.vector + self.linear;
        Hand {
            pose: pose(position, device.pose.rotation * self.turn),
            ..*device
        }
    }

    /// The device's pose, for this one in the world.
    pub fn undo(&self, hand: &Pose) -> Pose {
        let position = hand.translation.vector - self.linear;
        pose(position, hand.rotation * self.turn.inverse())
    }
}
