//! What several kinds of table share: names, lengths, directions and poses.

use serde::{Deserialize, Serialize};
use tangere_engine::math::{self, Pose, REACH, Rotation, Vector};

use crate::import::values::{FieldError, Number, Triple, Value, quantities};

const LONGEST_NAME: usize = 128;
pub(super) const LEAST_LENGTH: f64 = 1e-6;

quantities! {
    Coordinate: -REACH..=REACH, "m";
    Length: LEAST_LENGTH..=REACH, "m";
    /// A part of a vector whose length does not matter.
    Component: -REACH..=REACH, "";
    QuaternionPart: -1e6..=1e6, "";
    Share: 0.0..=1.0, "";
    Friction: 0.0..=100.0, "";
    Stiffness: 1e-6..=1e9, "N/m";
    Damping: 0.0..=1e9, "N·s/m";
    AngularStiffness: 0.0..=1e9, "N·m/rad";
    AngularDamping: 0.0..=1e9, "N·m·s/rad";
    Force: 0.0..=1e9, "N";
}

pub(super) type Point = Triple<Coordinate>;

/// Whether a name can be shown and typed anywhere.
pub fn check_name(name: &str) -> Result<(), String> {
    let sound = (1..=LONGEST_NAME).contains(&name.chars().count())
        && name.trim() == name
        && !name.contains(char::is_control);
    if sound {
        return Ok(());
    }
    Err(format!(
        "a name needs 1 to {LONGEST_NAME} characters, with no control character and no space at either end"
    ))
}

/// A list of names.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a list of names, such as [\"a\", \"b\"]")]
pub struct Names(pub Vec<String>);

/// A quaternion. Missing parts are 0, and it is normalised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    default,
    expecting = "a quaternion such as { w = 1, x = 0, y = 0, z = 0 }"
)]
pub struct RotationDef {
    w: Number<QuaternionPart>,
    x: Number<QuaternionPart>,
    y: Number<QuaternionPart>,
    z: Number<QuaternionPart>,
}

impl From<Rotation> for RotationDef {
    fn from(rotation: Rotation) -> Self {
        let [x, y, z, w] = <[f64; 4]>::from(rotation.coords).map(Number::unchecked);
        Self { w, x, y, z }
    }
}

/// The pose that the keys `position` and `rotation` give.
pub(super) fn pose(
    position: Option<Point>,
    rotation: Option<RotationDef>,
) -> Result<Pose, FieldError> {
    let unit = |RotationDef { w, x, y, z }| {
        let wanted = "a quaternion with some length, such as { w = 1 }";
        unit_rotation([w, x, y, z].map(|it| it.plain()))
            .ok_or_else(|| FieldError::expected("rotation", wanted))
    };
    let rotation = rotation.map(unit).transpose()?.unwrap_or_default();
    Ok(math::pose(position.plain().unwrap_or_default(), rotation))
}

/// [x, y, z], of any length but zero.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "Triple<Component>")]
pub struct Direction(Triple<Component>);

impl TryFrom<Triple<Component>> for Direction {
    type Error = &'static str;

    fn try_from(given: Triple<Component>) -> Result<Self, Self::Error> {
        let unit = unit_direction(given.plain()).ok_or("give it some length, as in [0, 0, 1]")?;
        Ok(Self(Triple::unchecked(unit)))
    }
}

impl Value for Direction {
    /// Of unit length.
    type Plain = Vector;

    fn plain(&self) -> Vector {
        self.0.plain()
    }

    fn unchecked(unit: Vector) -> Self {
        Self(Triple::unchecked(unit))
    }

    fn checked(field: &str, given: Vector) -> Result<Self, FieldError> {
        let zero = |_| FieldError::new(field, format!("give `{field}` some length, such as z = 1"));
        Self::try_from(Triple::checked(field, given)?).map_err(zero)
    }
}

/// The rotation that a user's quaternion stands for, if it is finite and has some length.
pub(crate) fn unit_rotation([w, x, y, z]: [f64; 4]) -> Option<Rotation> {
    let quaternion = nalgebra::Quaternion::new(w, x, y, z);
    let length = quaternion.norm();
    // Left alone if it is already a unit, so that a saved pose reads back exactly.
    let is_unit = (length - 1.0).abs() < 1e-15;
    let scale = if is_unit { 1.0 } else { length };
    (length.is_finite() && length > 1e-6).then(|| Rotation::new_unchecked(quaternion / scale))
}

/// The unit vector along a user's finite vector, if it has some length.
pub(super) fn unit_direction(vector: Vector) -> Option<Vector> {
    // As with a rotation, a saved direction must read back exactly.
    let is_unit = (vector.norm() - 1.0).abs() < 1e-15;
    (is_unit.then_some(vector)).or_else(|| vector.try_normalize(1e-9))
}

/// A value for an optional key of a table that is being saved.
pub(super) fn saved<T: Value>(plain: T::Plain) -> Option<T> {
    Some(T::unchecked(plain))
}
