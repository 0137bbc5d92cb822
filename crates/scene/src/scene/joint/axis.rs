//! What acts along one free axis of a joint: limits, a spring, a motor and gearing.

use serde::{Deserialize, Serialize};
use tangere_engine::world::{Freedom, Gearing, JointId, Motor};

use crate::import::values::{FieldError, Number, Value, Word, Words, quantities};
use crate::scene::common::saved;

pub const AXES: [&str; 6] = ["x", "y", "z", "turn_x", "turn_y", "turn_z"];
/// A limit or an effort of this size means none.
pub const UNLIMITED: f64 = 1e9;

quantities! {
    Signed: -UNLIMITED..=UNLIMITED, "";
    Amount: 0.0..=UNLIMITED, "";
    Rate: -1e4..=1e4, "m/s or rad/s";
    Ratio: -1e6..=1e6, "";
    TopSpeed: 1e-3..=1e6, "m/s or rad/s";
}

/// The index of an axis in [`AXES`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis(pub usize);

impl Words for Axis {
    const WORDS: &[&str] = &AXES;
    const VALUES: &[Self] = &[Self(0), Self(1), Self(2), Self(3), Self(4), Self(5)];
}

/// Finds the slot and the main axis of a joint by its name.
pub type FindJoint<'a> = &'a dyn Fn(&str) -> Result<(JointId, Option<usize>), FieldError>;

/// Declares a struct that also has the keys of an axis. Serde's `flatten` would lose their lines.
macro_rules! with_axis_keys {
    ($(#[$attribute:meta])* pub struct $name:ident { $($fields:tt)* }) => {
        $(#[$attribute])*
        pub struct $name {
            $($fields)*
            /// The least and the greatest position, m or rad. -1e9 and 1e9 mean none.
            pub limits: Option<[Number<Signed>; 2]>,
            /// Of a spring, N/m or N·m/rad.
            pub stiffness: Option<Number<Amount>>,
            /// Where the spring is slack, m or rad.
            pub rest_position: Option<Number<Signed>>,
            /// N·s/m or N·m·s/rad.
            pub damping: Option<Number<Amount>>,
            /// Dry friction, whatever the load, N or N·m.
            pub friction: Option<Number<Amount>>,
            /// Where the mechanism is moved to start, m or rad.
            pub position: Option<Number<Signed>>,
            /// m/s or rad/s; with `motor_position`, the top speed.
            pub motor_velocity: Option<Number<Rate>>,
            /// Where the motor goes and stays, m or rad.
            pub motor_position: Option<Number<Signed>>,
            /// Where the motor stalls, N or N·m; no limit by default.
            pub motor_effort: Option<Number<Amount>>,
            /// The real machine's top speed, which a follower keeps to, m/s or rad/s.
            pub max_velocity: Option<Number<TopSpeed>>,
            pub follows: Option<GearingDef>,
        }
    };
}
pub(super) use with_axis_keys;

with_axis_keys! {
    /// Frees an axis, and says what acts along it.
    #[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
    #[cfg_attr(test, derive(schemars::JsonSchema))]
    #[serde(expecting = "a table such as { limits = [0, 0.1] }, or {}")]
    pub struct AxisDef {}
}

/// Keeps this axis at `ratio` times another, plus `offset`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a table such as { joint = \"pinion\", ratio = -0.5 }")]
pub struct GearingDef {
    /// The other axis's joint, which may be this one.
    pub joint: String,
    /// The other axis; by default, its joint's main axis.
    pub axis: Option<Word<Axis>>,
    /// 1 by default.
    pub ratio: Option<Number<Ratio>>,
    /// m or rad; 0 by default.
    pub offset: Option<Number<Signed>>,
}

/// A limit or an effort as the engine takes it, with infinity for none.
pub(crate) fn unbounded(figure: f64) -> f64 {
    match figure.abs() < UNLIMITED {
        true => figure,
        false => figure * f64::INFINITY,
    }
}

impl AxisDef {
    /// What acts along the axis with this index.
    pub(super) fn compile(
        &self,
        axis: usize,
        find_joint: FindJoint,
    ) -> Result<Freedom, FieldError> {
        let gearing = |follows: &GearingDef| {
            let (joint, main) =
                find_joint(&follows.joint).map_err(|it| it.under("follows.joint"))?;
            Ok(Gearing {
                joint,
                // A joint with no free axis is refused later, by `check_joint`.
                axis: follows.axis.map(|Word(it)| it.0).or(main).unwrap_or(3),
                ratio: follows.ratio.plain().unwrap_or(1.0),
                offset: follows.offset.plain().unwrap_or(0.0),
            })
        };
        let limits = self.limits.map(|it| it.map(|end| unbounded(end.plain())));
        Ok(Freedom {
            start: self.position.plain(),
            limits: limits.unwrap_or(Freedom::default().limits),
            stiffness: self.stiffness.plain().unwrap_or(0.0),
            rest: self.rest_position.plain().unwrap_or(0.0),
            damping: self.damping.plain().unwrap_or(0.0),
            friction: self.friction.plain().unwrap_or(0.0),
            motor: self.motor(axis),
            gearing: self.follows.as_ref().map(gearing).transpose()?,
            max_velocity: self.max_velocity.plain(),
            jaw: None,
        })
    }

    /// The motor of the axis with this index, if any of its keys is given.
    pub fn motor(&self, axis: usize) -> Option<Motor> {
        let (position, velocity) = (self.motor_position.plain(), self.motor_velocity.plain());
        let effort = self.motor_effort.plain().map(unbounded);
        (position.or(velocity).or(effort)).map(|_| Motor::new(axis, position, velocity, effort))
    }

    /// The table that loads as `freedom`, standing at `position`.
    pub(super) fn of<'a>(
        freedom: &Freedom,
        position: f64,
        joint_name: impl Fn(JointId) -> &'a str,
    ) -> Self {
        let [low, high] = freedom.limits.map(|it| it.clamp(-UNLIMITED, UNLIMITED));
        let is_limited = freedom.limits != Freedom::default().limits;
        let given = |figure: f64| (figure != 0.0).then_some(figure);
        let motor = freedom.motor;
        Self {
            limits: is_limited.then(|| [low, high].map(Number::unchecked)),
            stiffness: Value::unchecked(given(freedom.stiffness)),
            rest_position: Value::unchecked(given(freedom.rest)),
            damping: Value::unchecked(given(freedom.damping)),
            friction: Value::unchecked(given(freedom.friction)),
            position: saved(position.clamp(low, high)),
            motor_velocity: Value::unchecked(motor.map(|it| it.velocity)),
            motor_position: Value::unchecked(motor.and_then(|it| it.position)),
            motor_effort: Value::unchecked(motor.map(|it| it.effort).filter(|it| it.is_finite())),
            max_velocity: Value::unchecked(freedom.max_velocity),
            follows: freedom.gearing.map(|it| GearingDef {
                joint: joint_name(it.joint).to_owned(),
                axis: Some(Word(Axis(it.axis))),
                ratio: saved(it.ratio),
                offset: saved(it.offset),
            }),
        }
    }
}
