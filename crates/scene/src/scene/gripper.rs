//! A tool's `gripper`: the joints that a device's opening drives.

use serde::{Deserialize, Serialize};
use tangere_engine::world::{GripId, Jaw, MAX_JAWS, Motor};

use super::common::saved;
use super::joint::axis::{Amount, Signed, TopSpeed};
use super::joint::model::{Joint, free_axes, main_axis};
use crate::import::quoted;
use crate::import::values::{FieldError, Number, Value};

/// For a slide and for a turn: in N and N·m, and in m/s and rad/s.
const EFFORTS: [f64; 2] = [20.0, 2.0];
const SPEEDS: [f64; 2] = [0.1, 2.0];

/// A joint that follows the opening of the device's gripper.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a table such as { joint = \"finger\" }")]
pub struct JawDef {
    /// A joint of the tool's mechanism. Its main axis is driven.
    joint: String,
    /// Its position when the gripper is closed, m or rad; by default, its lower limit.
    closed: Option<Number<Signed>>,
    /// Its position when the gripper is open, m or rad; by default, its upper limit.
    open: Option<Number<Signed>>,
    /// How hard it squeezes, N or N·m; by default its motor's effort, or else 20 N or 2 N·m.
    effort: Option<Number<Amount>>,
    /// m/s or rad/s; by default its motor's or its top speed, or else 0.1 m/s or 2 rad/s.
    velocity: Option<Number<TopSpeed>>,
}

impl JawDef {
    /// Makes jaws of some of the `joints`, for the tool in slot `tool`, whose mechanism has `own`.
    pub(super) fn compile_all(
        all: &[Self],
        tool: GripId,
        own: &[usize],
        joints: &mut [Joint],
    ) -> Result<(), FieldError> {
        if all.len() > MAX_JAWS {
            return Err(FieldError::expected(
                "gripper",
                format!("at most {MAX_JAWS} joints"),
            ));
        }
        for jaw in all {
            let name = |slot: &usize| joints[*slot].name.as_str();
            let Some(&slot) = own.iter().find(|slot| name(slot) == jaw.joint) else {
                let kind = "joint of the tool's mechanism";
                return Err(
                    FieldError::unknown(kind, &jaw.joint, own.iter().map(name)).under("gripper")
                );
            };
            let refuse =
                |cause| FieldError::new("gripper", format!("joint {} {cause}", quoted(&jaw.joint)));
            jaw.compile(tool, &mut joints[slot]).map_err(refuse)?;
        }
        Ok(())
    }

    fn compile(&self, tool: GripId, joint: &mut Joint) -> Result<(), &'static str> {
        let axes = &mut joint.model.axes;
        let main = main_axis(&free_axes(axes)).and_then(|axis| Some((axis, axes[axis].as_mut()?)));
        let (axis, freedom) = main.ok_or("is a weld; name one that moves")?;
        if freedom.jaw.is_some() {
            return Err("is already in a gripper; list it once");
        }
        if freedom.gearing.is_some() {
            return Err("follows another; name that one");
        }
        let [low, high] = freedom.limits;
        let span = [
            self.closed.plain().unwrap_or(low),
            self.open.plain().unwrap_or(high),
        ];
        if !span.iter().all(|it| it.is_finite()) || span[0] == span[1] {
            return Err("needs two different ends; give `closed` and `open`");
        }
        let (motor, kind) = (freedom.motor, axis / 3);
        let effort = motor.map(|it| it.effort).filter(|it| it.is_finite());
        let velocity = motor.map(|it| it.velocity).filter(|&it| it != 0.0);
        freedom.motor = Some(Motor {
            position: motor.and_then(|it| it.position).or(freedom.start),
            velocity: (self.velocity.plain().or(velocity).or(freedom.max_velocity))
                .unwrap_or(SPEEDS[kind]),
            effort: self.effort.plain().or(effort).unwrap_or(EFFORTS[kind]),
        });
        freedom
            .motor
            .iter_mut()
            .for_each(|it| _ = it.position.get_or_insert(0.0_f64.max(low).min(high)));
        freedom.jaw = Some(Jaw { tool, span });
        Ok(())
    }

    /// The tables of a tool's jaws. Their motors are saved with their joints.
    pub fn of<'a>(tool: GripId, joints: impl Iterator<Item = &'a Joint>) -> Vec<Self> {
        let table = |joint: &Joint| {
            let [closed, open] = joint.model.jaw_of(tool)?.1.span.map(saved);
            Some(Self {
                joint: joint.name.clone(),
                closed,
                open,
                ..Self::default()
            })
        };
        joints.filter_map(table).collect()
    }
}
