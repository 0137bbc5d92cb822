//! A `[[tool]]`: its keys, their checks, and its compiling and saving.

use serde::{Deserialize, Serialize};
use tangere_engine::geometry::MassProperties;
use tangere_engine::haptics::{Order, RequestedGains, Tuning};
use tangere_engine::math::{Pose, Vector};
use tangere_engine::world::{BodyId, Grip, GripId, Model, Motion};

use super::common::{AngularDamping, AngularStiffness, Damping, Force, Share, Stiffness, saved};
use super::gripper::JawDef;
use super::joint::model::Joint;
use crate::import::quoted;
use crate::import::values::{FieldError, Number, Value, Word, Words, quantities};

quantities! {
    Torque: 0.0..=1e9, "N·m";
}

impl Words for Order {
    const WORDS: &[&str] = &["first", "second"];
    const VALUES: &[Self] = &[Self::First, Self::Second];
}

/// A body that a device may hold, by a spring at the body's origin.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ToolDef {
    /// What a client attaches to.
    pub name: String,
    /// A dynamic body.
    pub body: String,
    /// A first-order tool has no inertia or weight, and moves only when moved.
    #[serde(default)]
    pub order: Word<Order>,
    /// N/m; derived by default.
    pub stiffness: Option<Number<Stiffness>>,
    /// N·s/m; derived by default.
    pub damping: Option<Number<Damping>>,
    /// N·m/rad; derived by default.
    pub angular_stiffness: Option<Number<AngularStiffness>>,
    /// N·m·s/rad; derived by default.
    pub angular_damping: Option<Number<AngularDamping>>,
    /// The most that the device is sent, N; 10 by default.
    pub max_force: Option<Number<Force>>,
    /// The most that the device is sent, N·m; 0.5 by default.
    pub max_torque: Option<Number<Torque>>,
    /// The share of the body's weight that the hand is spared; 1 by default.
    pub weight_compensation: Option<Number<Share>>,
    /// The joints that the device's gripper drives.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gripper: Vec<JawDef>,
}

impl ToolDef {
    /// The tool in slot `grip`, given the slot and the motion of the body that it names.
    pub fn compile(&self, grip: GripId, body: BodyId, motion: Motion) -> Result<Tool, FieldError> {
        if motion != Motion::Dynamic {
            let remedy = format!("give {} `motion = \"dynamic\"`", quoted(&self.body));
            let message = format!("a tool's body must be free to move; {remedy}");
            return Err(FieldError::new("body", message));
        }
        Ok(Tool {
            name: self.name.clone(),
            grip,
            body,
            order: self.order.0,
            requested: RequestedGains {
                stiffness: self.stiffness.plain(),
                damping: self.damping.plain(),
                angular_stiffness: self.angular_stiffness.plain(),
                angular_damping: self.angular_damping.plain(),
                max_force: self.max_force.plain(),
                max_torque: self.max_torque.plain(),
            },
            weight_compensation: self.weight_compensation.plain().unwrap_or(1.0),
        })
    }

    /// The table that loads as `tool`, given the name of its body and the scene's joints.
    pub fn of<'a>(tool: &Tool, body: &str, joints: impl Iterator<Item = &'a Joint>) -> Self {
        Self {
            name: tool.name.clone(),
            body: body.to_owned(),
            order: Word(tool.order),
            stiffness: Value::unchecked(tool.requested.stiffness),
            damping: Value::unchecked(tool.requested.damping),
            angular_stiffness: Value::unchecked(tool.requested.angular_stiffness),
            angular_damping: Value::unchecked(tool.requested.angular_damping),
            max_force: Value::unchecked(tool.requested.max_force),
            max_torque: Value::unchecked(tool.requested.max_torque),
            weight_compensation: saved(tool.weight_compensation),
            gripper: JawDef::of(tool.grip, joints),
        }
    }
}

/// A body that a device may hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    /// The tool's index among the scene's tools, too.
    pub grip: GripId,
    pub body: BodyId,
    pub order: Order,
    /// The gains and limits, as the file gave them.
    pub requested: RequestedGains,
    pub weight_compensation: f64,
}

impl Tool {
    /// The gains and limits in a world that ticks every `period`.
    pub fn tuning(&self, model: &Model, period: f64) -> Tuning {
        let mass = &model.bodies[self.body.0].mass;
        self.requested
            .resolve(mass, &Vector::zeros(), self.order, period)
    }

    /// The grip by which a world that ticks every `period` holds a body of this mass.
    pub fn as_grip(&self, mass: &MassProperties, period: f64) -> Grip {
        let tuning = (self.requested).resolve(mass, &Vector::zeros(), self.order, period);
        Grip {
            body: self.body,
            anchor: Pose::identity(),
            order: self.order,
            gains: tuning.body,
            weight_compensation: self.weight_compensation,
            parks: true,
        }
    }
}
