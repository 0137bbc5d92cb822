//! Keeps a proxy near a body that a cap has stalled, since nothing is known of the way beyond.

use serde::{Deserialize, Serialize};

use crate::math::{Pose, Rotation, Twist, pose};

/// The time constant with which a tether shortens, in seconds, so that its force grows smoothly.
const SHORTENING: f64 = 0.15;

/// How far a proxy may be from its body, in metres.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tether {
    /// At the tick.
    pub(crate) length: f64,
    /// What it shortens to.
    pub(crate) shortest: f64,
    /// The lever at which a turn counts as a length.
    pub(crate) arm: f64,
}

impl Tether {
    pub(crate) fn length_after(&self, seconds: f64) -> f64 {
        self.shortest + (self.length - self.shortest) * (-seconds.max(0.0) / SHORTENING).exp()
    }

    /// A proxy and its velocity, drawn back towards `body` as far as is needed `elapsed` seconds
    /// after the tick.
    pub(super) fn restrain(&self, body: &Pose, free: (Pose, Twist), elapsed: f64) -> (Pose, Twist) {
        let lead = Twist::between(body, &free.0);
        let distance = lead.linear.norm() + lead.angular.norm() * self.arm;
        let length = self.length_after(elapsed);
        if distance <= length {
            return free;
        }
        let share = length / distance;
        let position = body.translation.vector + lead.linear * share;
        let rotation = Rotation::new(lead.angular * share) * body.rotation;
        (pose(position, rotation), free.1 * share)
    }
}
