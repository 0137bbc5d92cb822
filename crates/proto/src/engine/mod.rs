//! Conversions between protobuf messages and the engine's types.
//!
//! Whatever comes in is checked here. A refusal names the field, the cause and the remedy.

use tangere_engine::haptics::{self, RequestedGains};
use tangere_engine::math::{self, REACH, Rotation, Vector};
use tangere_engine::world;
use tonic::Status;

use super::*;

mod described;
mod recorded;
mod tissue;

pub use described::finite;

/// The highest speed along or about any axis, in m/s or rad/s.
const MAX_SPEED: f64 = 1e4;
/// The highest gain, limit or load, in SI units.
pub const MAX_FIGURE: f64 = 1e9;

/// Checks that a number lies from `least` to `most`.
pub fn within(field: &str, value: f64, least: f64, most: f64) -> Result<f64, Status> {
    match (least..=most).contains(&value) {
        true => Ok(value),
        false => Err(Status::invalid_argument(format!(
            "{field} is {value:?}; give a finite number from {least} to {most}, in SI units"
        ))),
    }
}

/// Checks the length of a list.
pub fn at_most(field: &str, length: usize, most: usize) -> Result<(), Status> {
    match length <= most {
        true => Ok(()),
        false => Err(Status::resource_exhausted(format!(
            "{field} has {length} entries, and the limit is {most}; send fewer at a time"
        ))),
    }
}

/// Checks a gain or a limit that may be absent.
pub fn figure(field: &str, value: Option<f64>) -> Result<Option<f64>, Status> {
    value
        .map(|it| within(field, it, 0.0, MAX_FIGURE))
        .transpose()
}

/// Checks a vector, of which no part may exceed `most`. An absent one is zero.
pub fn vector(field: &str, value: Option<Vector3>, most: f64) -> Result<Vector, Status> {
    let Vector3 { x, y, z } = value.unwrap_or_default();
    for (axis, part) in [('x', x), ('y', y), ('z', z)] {
        // The name is only spelled out for a refusal, since this runs for every sample.
        if !(-most..=most).contains(&part) {
            within(&format!("{field}.{axis}"), part, -most, most)?;
        }
    }
    Ok(Vector::new(x, y, z))
}

pub fn point(field: &str, value: Option<Vector3>) -> Result<Vector, Status> {
    vector(field, value, REACH)
}

impl Pose {
    pub fn checked(&self) -> Result<math::Pose, Status> {
        let position = point("pose.position", self.position)?;
        let Some(Quaternion { w, x, y, z }) = self.orientation else {
            return Ok(math::pose(position, Rotation::identity()));
        };
        let turn = nalgebra::Quaternion::new(w, x, y, z);
        match (0.5..=2.0).contains(&turn.norm()) {
            true => Ok(math::pose(position, Rotation::from_quaternion(turn))),
            false => Err(Status::invalid_argument(format!(
                "pose.orientation has length {:?}; give a unit quaternion, such as w = 1",
                turn.norm()
            ))),
        }
    }
}

impl Twist {
    pub fn checked(&self) -> Result<math::Twist, Status> {
        Ok(math::Twist {
            linear: vector("velocity.linear", self.linear, MAX_SPEED)?,
            angular: vector("velocity.angular", self.angular, MAX_SPEED)?,
        })
    }
}

impl Wrench {
    pub fn checked(&self) -> Result<math::Wrench, Status> {
        Ok(math::Wrench {
            force: vector("wrench.force", self.force, MAX_FIGURE)?,
            torque: vector("wrench.torque", self.torque, MAX_FIGURE)?,
        })
    }
}

impl Gains {
    /// `requested`, with each gain given here in place of its own.
    pub fn over(&self, requested: RequestedGains) -> Result<RequestedGains, Status> {
        let gain = |field, given, old| figure(field, given).map(|new| new.or(old));
        let stiffness = self
            .stiffness
            .map(|it| within("gains.stiffness", it, 1e-6, MAX_FIGURE));
        Ok(RequestedGains {
            stiffness: stiffness.transpose()?.or(requested.stiffness),
            damping: gain("gains.damping", self.damping, requested.damping)?,
            angular_stiffness: gain(
                "gains.angular_stiffness",
                self.angular_stiffness,
                requested.angular_stiffness,
            )?,
            angular_damping: gain(
                "gains.angular_damping",
                self.angular_damping,
                requested.angular_damping,
            )?,
            ..requested
        })
    }
}

impl Material {
    /// `old`, with each figure given here in place of its own.
    pub fn over(&self, old: world::Material) -> Result<world::Material, Status> {
        let friction = within(
            "friction",
            self.friction.unwrap_or(old.friction),
            0.0,
            100.0,
        )?;
        let at_rest = self
            .static_friction
            .or(self.friction)
            .unwrap_or(old.static_friction);
        let restitution = self.restitution.unwrap_or(old.restitution);
        Ok(world::Material {
            friction,
            static_friction: within("static_friction", at_rest, friction, 100.0)?,
            restitution: within("restitution", restitution, 0.0, 1.0)?,
        })
    }
}

/// Checks an enumeration's number, which a newer client may have more of.
pub fn known<T: TryFrom<i32>>(field: &str, number: i32) -> Result<T, Status> {
    T::try_from(number).map_err(|_| {
        Status::invalid_argument(format!(
            "{field} is {number}, which this server does not know"
        ))
    })
}

impl From<Vector> for Vector3 {
    fn from(vector: Vector) -> Self {
        let [x, y, z] = vector.into();
        Self { x, y, z }
    }
}

impl From<math::Pose> for Pose {
    fn from(pose: math::Pose) -> Self {
        let [x, y, z, w] = pose.rotation.coords.into();
        Self {
            position: Some(pose.translation.vector.into()),
            orientation: Some(Quaternion { w, x, y, z }),
        }
    }
}

impl From<math::Twist> for Twist {
    fn from(twist: math::Twist) -> Self {
        Self {
            linear: Some(twist.linear.into()),
            angular: Some(twist.angular.into()),
        }
    }
}

impl From<math::Wrench> for Wrench {
    fn from(wrench: math::Wrench) -> Self {
        Self {
            force: Some(wrench.force.into()),
            torque: Some(wrench.torque.into()),
        }
    }
}

impl From<haptics::Gains> for Gains {
    fn from(gains: haptics::Gains) -> Self {
        Self {
            stiffness: Some(gains.stiffness),
            damping: Some(gains.damping),
            angular_stiffness: Some(gains.angular_stiffness),
            angular_damping: Some(gains.angular_damping),
        }
    }
}

impl From<RequestedGains> for Gains {
    fn from(gains: RequestedGains) -> Self {
        Self {
            stiffness: gains.stiffness,
            damping: gains.damping,
            angular_stiffness: gains.angular_stiffness,
            angular_damping: gains.angular_damping,
        }
    }
}

impl From<Order> for haptics::Order {
    fn from(order: Order) -> Self {
        match order {
            Order::First => Self::First,
            Order::Second | Order::Unspecified => Self::Second,
        }
    }
}

impl From<haptics::Order> for Order {
    fn from(order: haptics::Order) -> Self {
        match order {
            haptics::Order::First => Self::First,
            haptics::Order::Second => Self::Second,
        }
    }
}

impl From<world::Material> for Material {
    fn from(material: world::Material) -> Self {
        Self {
            friction: Some(material.friction),
            static_friction: Some(material.static_friction),
            restitution: Some(material.restitution),
        }
    }
}

impl From<Motion> for world::Motion {
    fn from(motion: Motion) -> Self {
        match motion {
            Motion::Static | Motion::Unspecified => Self::Static,
            Motion::Dynamic => Self::Dynamic,
            Motion::Kinematic => Self::Kinematic,
        }
    }
}

impl From<world::Motion> for Motion {
    fn from(motion: world::Motion) -> Self {
        match motion {
            world::Motion::Static => Self::Static,
            world::Motion::Dynamic => Self::Dynamic,
            world::Motion::Kinematic => Self::Kinematic,
        }
    }
}

impl From<haptics::State> for DeviceState {
    fn from(state: haptics::State) -> Self {
        match state {
            haptics::State::Disabled => Self::Disabled,
            haptics::State::Engaging => Self::Engaging,
            haptics::State::Enabled => Self::Enabled,
            haptics::State::Paused => Self::Paused,
            haptics::State::Fault => Self::Fault,
        }
    }
}

impl From<haptics::Reason> for Reason {
    fn from(reason: haptics::Reason) -> Self {
        match reason {
            haptics::Reason::AwaitingPose => Self::AwaitingPose,
            haptics::Reason::Ramping => Self::Ramping,
            haptics::Reason::StalePose => Self::StalePose,
            haptics::Reason::ForceLimit => Self::ForceLimit,
            haptics::Reason::TorqueLimit => Self::TorqueLimit,
            haptics::Reason::PassivityDamping => Self::PassivityDamping,
            haptics::Reason::Lagging => Self::Lagging,
            haptics::Reason::Paused => Self::DevicePaused,
            haptics::Reason::NotFinite => Self::NotFinite,
            haptics::Reason::ShuttingDown => Self::StreamEnding,
            haptics::Reason::SceneChanged => Self::SceneChanged,
        }
    }
}

impl From<&world::Fit> for crate::SlotFit {
    fn from(fit: &world::Fit) -> Self {
        let [first, second] = fit.bodies.map(|id| id.0 as u32);
        Self {
            first,
            second,
            drawn: Some(fit.drawn.into()),
            max_interference: fit.interference,
            holding_force: fit.holding_force,
        }
    }
}
