//! A compiled joint, its presets and frames, and the checks that need the whole scene.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tangere_engine::math::{Pose, Rotation, Vector, pose};
use tangere_engine::world::{self, Freedom, JointId};

use super::axis::AXES;
use crate::import::quoted;
use crate::scene::common::unit_direction;

#[derive(Clone, Debug, PartialEq)]
pub struct Joint {
    pub name: String,
    /// Where its table begins, if it came from a file.
    pub line: Option<usize>,
    pub model: world::Joint,
}

/// A preset of free axes. A screw's slide also follows its turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum JointType {
    Weld,
    Hinge,
    Slider,
    Cylindrical,
    Ball,
    Planar,
    Universal,
    Screw,
    #[default]
    Generic,
}

impl JointType {
    /// The indices of its free axes.
    pub fn free_axes(self) -> &'static [usize] {
        match self {
            Self::Weld | Self::Generic => &[],
            Self::Hinge => &[3],
            Self::Slider => &[0],
            Self::Cylindrical | Self::Screw => &[0, 3],
            Self::Ball => &[3, 4, 5],
            Self::Planar => &[1, 2, 3],
            Self::Universal => &[3, 4],
        }
    }

    /// The preset that a joint in slot `own` fits.
    pub fn of(joint: &world::Joint, own: JointId) -> Self {
        use JointType::*;
        let free = free_axes(&joint.axes);
        let mut gearings = joint.gearings();
        let threaded = gearings.any(|(axis, it)| (axis, it.joint, it.axis) == (0, own, 3));
        let sliding = if threaded { Screw } else { Cylindrical };
        let mut presets = [Weld, Hinge, Slider, sliding, Ball, Planar, Universal].into_iter();
        presets.find(|it| it.free_axes() == free).unwrap_or(Generic)
    }
}

pub fn free_axes(axes: &[Option<Freedom>; 6]) -> Vec<usize> {
    (0..6).filter(|&axis| axes[axis].is_some()).collect()
}

/// Of these free axes, the one that a setting with no axis is for: the first turn or, with none,
/// the first slide.
pub fn main_axis(free: &[usize]) -> Option<usize> {
    free.iter()
        .find(|&&axis| axis >= 3)
        .or(free.first())
        .copied()
}

/// A joint's frame: x is along `axis`, and y as near as it can be to `second`.
pub fn frame(anchor: Vector, axis: Vector, second: Option<Vector>) -> Result<Pose, &'static str> {
    let x = unit_direction(axis).ok_or("`axis` is zero; give it a direction")?;
    // With z for the axis, y and z of the frame are then the world's x and y.
    let second = second.unwrap_or(Vector::ith((x.iamax() + 1) % 3, 1.0));
    let z = unit_direction(second).and_then(|it| x.cross(&it).try_normalize(1e-6));
    let z = z.ok_or("`second_axis` is zero or along `axis`; give it a direction across `axis`")?;
    Ok(pose(
        anchor,
        Rotation::from_basis_unchecked(&[x, z.cross(&x), z]),
    ))
}

/// What is wrong with the joint in slot `own`, given each slot's joint and which bodies are dynamic.
pub fn check_joint<'a>(
    own: JointId,
    joints: impl Fn(JointId) -> Option<&'a Joint>,
    is_dynamic: impl Fn(world::BodyId) -> bool,
) -> Result<(), String> {
    let Some(Joint { name, model, .. }) = joints(own) else {
        return Ok(());
    };
    let refuse = |cause: String| Err(format!("joint {}: {cause}", quoted(name)));
    if model.bodies[0] == model.bodies[1] {
        return refuse("its parent is its child; name two bodies".into());
    }
    if !model.bodies.into_iter().flatten().any(is_dynamic) {
        return refuse("neither of its bodies can move; give one `motion = \"dynamic\"`".into());
    }
    for (axis, freedom) in model.freedoms() {
        let ([low, high], along) = (freedom.limits, AXES[axis]);
        if low == f64::INFINITY || high == f64::NEG_INFINITY {
            return refuse(format!(
                "the limits of `{along}` leave it nowhere; for no lower limit write -1e9, and for no upper one 1e9"
            ));
        }
        if low > high {
            return refuse(format!(
                "the limits of `{along}` go from {low} down to {high}; give the lower first"
            ));
        }
        if let Some(start) = freedom
            .start
            .filter(|it| !(low - 1e-6..=high + 1e-6).contains(it))
        {
            return refuse(format!(
                "`{along}` starts at {start}, outside its limits of {low} and {high}; angles are in radians"
            ));
        }
        let Some(gearing) = freedom.gearing else {
            continue;
        };
        let Some(leader) = joints(gearing.joint) else {
            return refuse("it follows a joint that would be gone; change or remove it too".into());
        };
        if (gearing.joint, gearing.axis) == (own, axis) || leader.model.axes[gearing.axis].is_none()
        {
            let (theirs, leader) = (AXES[gearing.axis], quoted(&leader.name));
            return refuse(format!(
                "`{along}` cannot follow `{theirs}` of {leader}; follow another axis that is free"
            ));
        }
    }
    Ok(())
}

/// In order, the slots of the joints that connect to `body` through dynamic bodies.
pub fn mechanism_joints<'a>(
    body: world::BodyId,
    joints: impl Iterator<Item = (usize, &'a Joint)>,
    is_dynamic: impl Fn(world::BodyId) -> bool,
) -> Vec<usize> {
    let mut ends = BTreeMap::<_, Vec<_>>::new();
    for (slot, joint) in joints {
        for end in joint.model.bodies.into_iter().flatten() {
            ends.entry(end)
                .or_default()
                .push((slot, joint.model.bodies));
        }
    }
    let (mut found, mut pending) = (BTreeSet::new(), vec![body]);
    while let Some(link) = pending.pop() {
        for (slot, bodies) in ends.remove(&link).unwrap_or_default() {
            found.insert(slot);
            pending.extend(bodies.into_iter().flatten().filter(|&it| is_dynamic(it)));
        }
    }
    Vec::from_iter(found)
}
