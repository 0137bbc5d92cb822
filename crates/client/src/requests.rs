//! The samples and grab requests that an attached device sends.

use tangere_common::{Pose, Velocity, Wrench};
use tangere_proto as proto;

use super::wire::{self, figures};

/// One reading of a device, in its own convention. A bare [`Pose`] converts to one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Sample(pub(super) proto::DeviceSample);

impl From<Pose> for Sample {
    fn from(pose: Pose) -> Self {
        Self::new(pose)
    }
}

impl Sample {
    /// The handle is at `pose`.
    pub fn new(pose: Pose) -> Self {
        Self(proto::DeviceSample {
            pose: Some(wire::pose(pose)),
            ..proto::DeviceSample::default()
        })
    }

    /// The handle's measured velocity. Without it, the server estimates one.
    pub fn velocity(mut self, velocity: Velocity) -> Self {
        self.0.velocity = Some(proto::Twist {
            linear: Some(wire::vector(velocity.linear)),
            angular: Some(wire::vector(velocity.angular)),
        });
        self
    }

    /// While held, the device moves without the tool, and force fades.
    pub fn clutch(mut self, held: bool) -> Self {
        self.0.clutch = held;
        self
    }

    /// In admittance mode, what the hand exerts on the handle.
    pub fn wrench(mut self, wrench: Wrench) -> Self {
        self.0.wrench = Some(wire::wrench(wrench));
        self
    }

    figures! { self => self.0;
            /// When the pose was read, on the device's own steady clock. By default, when it is sent.
            time_seconds,
            /// The time from reading a pose to exerting its answer, if you know it better than the
            /// connection, which cannot see delays inside the device.
            round_trip_seconds,
    /// The device's gripper, from 0 for closed to 1 for open. It drives the tool's.
    opening, }
}

/// A second spring, from the device to any dynamic body. Gains left out are derived.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Grab(pub(super) proto::Grab);

impl Grab {
    /// Holds the body of this name, wherever the device is.
    pub fn body(name: impl Into<String>) -> Self {
        Self(proto::Grab {
            body: name.into(),
            ..proto::Grab::default()
        })
    }

    /// Holds it by this point of its own frame.
    pub fn point(mut self, point: [f64; 3]) -> Self {
        self.0.point = Some(wire::vector(point));
        self
    }

    /// The same with a point in the world's convention, whatever the stream's, as `CastRay` gives it.
    pub fn body_point(mut self, point: [f64; 3]) -> Self {
        self.0.body_point = Some(wire::vector(point));
        self
    }

    /// The body has no inertia and no weight while held.
    pub fn first_order(mut self) -> Self {
        self.0.set_order(proto::Order::First);
        self
    }

    /// Holds the point alone, like a ball joint.
    pub fn force_only(mut self) -> Self {
        self.0.force_only = true;
        self
    }

    figures! { self => self.0;
        /// The share of the body's weight that the hand is spared, from 0 to 1. By default, all.
        weight_compensation,
    }

    figures! { self => self.0.gains.get_or_insert_default();
        /// In N/m.
        stiffness,
        /// In N·s/m.
        damping,
        /// In N·m/rad.
        angular_stiffness,
        /// In N·m·s/rad.
        angular_damping,
    }
}
