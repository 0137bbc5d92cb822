//! The table of a joint: its bodies, its frames, and which of its axes are free.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};
use tangere_engine::math::{Pose, Vector, place};
use tangere_engine::world::{self, BodyId, Gearing, JointId};

use super::axis::{
    AXES, Amount, AxisDef, FindJoint, GearingDef, Rate, Signed, TopSpeed, with_axis_keys,
};
use super::model::{Joint, JointType, frame, main_axis};
use crate::import::values::{FieldError, Number, Value, quantities};
use crate::scene::common::{Direction, Point, saved};

quantities! {
    Pitch: -1e4..=1e4, "m a turn";
}

/// Finds the slot and the pose of a body by its name, and words the error for a name that none has.
/// They are apart because that error compares the name with every other.
type FindBody<'a> = (
    &'a dyn Fn(&str) -> Option<(BodyId, Pose)>,
    &'a dyn Fn(&str) -> FieldError,
);

with_axis_keys! {
    /// Keeps two bodies together, except along its free axes.
    #[derive(Clone, Debug, Default, Deserialize, Serialize)]
    #[cfg_attr(test, derive(schemars::JsonSchema))]
    pub struct JointDef {
        /// Unique among the joints.
        pub name: String,
        pub r#type: JointType,
        /// A body, or `world`.
        pub parent: String,
        /// A body, or `world`.
        pub child: String,
        /// In the world, m; by default, the child's origin.
        pub anchor: Option<Point>,
        /// The frame's x, in the world; z by default.
        pub axis: Option<Direction>,
        /// The frame's y, in the world; by default, any across `axis`.
        pub second_axis: Option<Direction>,
        pub on_parent: Option<FrameDef>,
        pub on_child: Option<FrameDef>,
        /// How far a screw goes in a turn, m.
        pub pitch: Option<Number<Pitch>>,
        /// Whether its two bodies collide.
        #[serde(default)]
        pub collide: bool,
        pub x: Option<AxisDef>,
        pub y: Option<AxisDef>,
        pub z: Option<AxisDef>,
        pub turn_x: Option<AxisDef>,
        pub turn_y: Option<AxisDef>,
        pub turn_z: Option<AxisDef>,
    }
}

/// A joint's frame in one body's own, for a mechanism that is to be assembled.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a table such as { anchor = [0, 0, 0.1], axis = [0, 1, 0] }")]
pub struct FrameDef {
    /// m
    anchor: Option<Point>,
    /// The frame's x.
    axis: Option<Direction>,
    /// The frame's y.
    second_axis: Option<Direction>,
}

impl From<Pose> for FrameDef {
    fn from(frame: Pose) -> Self {
        Self {
            anchor: saved(frame.translation.vector),
            axis: saved(frame.rotation * Vector::x()),
            second_axis: saved(frame.rotation * Vector::y()),
        }
    }
}

impl FrameDef {
    /// The frame, with each missing key taken from `usual`.
    fn over(&self, usual: &Pose) -> Result<Pose, &'static str> {
        let [first, second] = [Vector::x(), Vector::y()].map(|it| usual.rotation * it);
        let axis = self.axis.plain().unwrap_or(first);
        // The usual second axis is kept unless it lies along a new first one.
        let second = (axis.cross(&second).norm() > 1e-3).then_some(second);
        let anchor = (self.anchor.plain()).unwrap_or(place(usual, &Vector::zeros()));
        frame(anchor, axis, self.second_axis.plain().or(second))
    }
}

impl JointDef {
    /// The table of each axis, in the order of [`AXES`].
    pub fn tables(&self) -> [&Option<AxisDef>; 6] {
        [
            &self.x,
            &self.y,
            &self.z,
            &self.turn_x,
            &self.turn_y,
            &self.turn_z,
        ]
    }

    pub fn with_tables(self, [x, y, z, turn_x, turn_y, turn_z]: [Option<AxisDef>; 6]) -> Self {
        Self {
            x,
            y,
            z,
            turn_x,
            turn_y,
            turn_z,
            ..self
        }
    }

    pub(in crate::scene) fn free_axes(&self) -> Vec<usize> {
        let is_free =
            |axis: &usize| self.r#type.free_axes().contains(axis) || self.tables()[*axis].is_some();
        (0..6).filter(is_free).collect()
    }

    /// The joint in slot `own`. Once all the joints are known, `check_joint` must pass it too.
    pub fn compile(
        &self,
        own: JointId,
        line: Option<usize>,
        (find_body, unknown_body): FindBody,
        find_joint: FindJoint,
    ) -> Result<Joint, FieldError> {
        let end = |key, name: &str| match find_body(name) {
            Some((id, pose)) => Ok((Some(id), pose)),
            // A body that is called `world` comes first.
            None if ["world", ""].contains(&name) => Ok((None, Pose::identity())),
            None => Err(unknown_body(name).under(key)),
        };
        let ends = [end("parent", &self.parent)?, end("child", &self.child)?];
        let mut model = world::Joint {
            bodies: ends.map(|it| it.0),
            frames: self.frames(ends.map(|it| it.1))?,
            axes: [None; 6],
            collides: self.collide,
        };
        let free = self.free_axes();
        let main = main_axis(&free);
        if let Some(key) = self.first_axis_key().filter(|_| main.is_none()) {
            let message =
                format!("`{key}` is for a free axis, and this joint has none; change its `type`");
            return Err(FieldError::new(key, message));
        }
        let find_joint = |name: &str| match name == self.name {
            true => Ok((own, main)),
            false => find_joint(name),
        };
        for axis in free {
            let has_own_gearing = self.tables()[axis]
                .as_ref()
                .is_some_and(|it| it.follows.is_some());
            let locate = |it: FieldError| {
                if has_own_gearing {
                    it.under(AXES[axis])
                } else {
                    it
                }
            };
            let freedom = self.settings(axis, main).compile(axis, &find_joint);
            model.axes[axis] = Some(freedom.map_err(locate)?);
        }
        self.add_thread(own, &mut model)?;
        let name = self.name.clone();
        Ok(Joint { name, line, model })
    }

    /// The joint's frame on each of two bodies that stand at `poses`.
    fn frames(&self, poses: [Pose; 2]) -> Result<[Pose; 2], FieldError> {
        let anchor = self.anchor.plain().unwrap_or(poses[1].translation.vector);
        let axis = self.axis.plain().unwrap_or(Vector::z());
        let common = frame(anchor, axis, self.second_axis.plain())
            .map_err(|cause| FieldError::new("", cause))?;
        let own = |key, given: Option<FrameDef>, pose: Pose| {
            let usual = pose.inv_mul(&common);
            let own = given.map_or(Ok(usual), |it| it.over(&usual));
            own.map_err(|cause| FieldError::new(key, cause))
        };
        Ok([
            own("on_parent", self.on_parent, poses[0])?,
            own("on_child", self.on_child, poses[1])?,
        ])
    }

    /// The first key of an axis that is written on the joint itself.
    fn first_axis_key(&self) -> Option<&'static str> {
        let keys = [
            ("limits", self.limits.is_some()),
            ("stiffness", self.stiffness.is_some()),
            ("rest_position", self.rest_position.is_some()),
            ("damping", self.damping.is_some()),
            ("friction", self.friction.is_some()),
            ("position", self.position.is_some()),
            ("motor_velocity", self.motor_velocity.is_some()),
            ("motor_position", self.motor_position.is_some()),
            ("motor_effort", self.motor_effort.is_some()),
            ("max_velocity", self.max_velocity.is_some()),
            ("follows", self.follows.is_some()),
        ];
        keys.into_iter().find(|it| it.1).map(|it| it.0)
    }

    /// An axis's own table, filled in from the keys on the joint itself. The first five of those
    /// are for every turn or, with none, every slide. The rest are for the `main` axis alone.
    fn settings(&self, axis: usize, main: Option<usize>) -> AxisDef {
        let mut own = self.tables()[axis].clone().unwrap_or_default();
        if main.is_some_and(|main| main / 3 == axis / 3) {
            own.limits = own.limits.or(self.limits);
            own.stiffness = own.stiffness.or(self.stiffness);
            own.rest_position = own.rest_position.or(self.rest_position);
            own.damping = own.damping.or(self.damping);
            own.friction = own.friction.or(self.friction);
        }
        if main == Some(axis) {
            own.position = own.position.or(self.position);
            own.motor_velocity = own.motor_velocity.or(self.motor_velocity);
            own.motor_position = own.motor_position.or(self.motor_position);
            own.motor_effort = own.motor_effort.or(self.motor_effort);
            own.max_velocity = own.max_velocity.or(self.max_velocity);
            own.follows = own.follows.or_else(|| self.follows.clone());
        }
        own
    }

    /// Makes a screw's slide follow its turn, unless it follows something already.
    fn add_thread(&self, own: JointId, model: &mut world::Joint) -> Result<(), FieldError> {
        let is_screw = self.r#type == JointType::Screw;
        if self.pitch.is_some() && !is_screw {
            let message = "`pitch` is for a screw; remove it, or change the `type`";
            return Err(FieldError::new("pitch", message));
        }
        if let Some(slide) = model.axes[0]
            .as_mut()
            .filter(|it| is_screw && it.gearing.is_none())
        {
            let pitch = self
                .pitch
                .ok_or_else(|| FieldError::missing("screw", "pitch"))?;
            slide.gearing = Some(Gearing {
                joint: own,
                axis: 3,
                ratio: pitch.plain() / TAU,
                offset: 0.0,
            });
        }
        Ok(())
    }

    /// The table that loads as the joint in slot `own`, with its axes at `positions`.
    pub fn of<'a>(
        (own, Joint { name, model, .. }): (JointId, &Joint),
        positions: &[f64; 6],
        body_name: impl Fn(BodyId) -> &'a str,
        joint_name: impl Fn(JointId) -> &'a str,
    ) -> Self {
        let [parent, child] = model
            .bodies
            .map(|end| end.map_or("", &body_name).to_owned());
        let [on_parent, on_child] = model.frames.map(|frame| Some(frame.into()));
        let joint = Self {
            name: name.clone(),
            r#type: JointType::of(model, own),
            parent,
            child,
            on_parent,
            on_child,
            collide: model.collides,
            ..Self::default()
        };
        joint.with_tables(std::array::from_fn(|axis| {
            model.axes[axis].map(|it| AxisDef::of(&it, positions[axis], &joint_name))
        }))
    }
}
