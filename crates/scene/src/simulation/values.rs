//! Conversions between the public API's plain values and the engine's types.

use tangere_common::{Pose, Problem, Quaternion};
use tangere_engine::math::{self, REACH, Vector};

use crate::scene::unit_rotation;

/// The engine's pose as a program sees it.
pub fn plain_pose(pose: &math::Pose) -> Pose {
    let [x, y, z, w] = pose.rotation.coords.into();
    Pose {
        position: pose.translation.vector.into(),
        orientation: Quaternion { w, x, y, z },
    }
}

/// A program's pose, if it is within reach and has a rotation.
pub fn checked_pose(pose: Pose) -> Result<math::Pose, Problem> {
    let (position, Quaternion { w, x, y, z }) = (pose.position, pose.orientation);
    if !position.iter().all(|coordinate| coordinate.abs() <= REACH) {
        return Err(Problem::new(format!(
            "the position {position:?} is not within {REACH} m of the origin; give it in metres"
        )));
    }
    let rotation = unit_rotation([w, x, y, z]).ok_or_else(|| {
        Problem::new("the quaternion has no length or is not finite; for no turn, give w = 1")
    })?;
    Ok(math::pose(Vector::from(position), rotation))
}

/// How a tick went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tick {
    /// The tick ran out of its budget, and stopped some body short rather than risk a crossing.
    pub exhausted: bool,
    /// Some state was not finite, and was rolled back.
    pub rolled_back: bool,
    /// Contacts that bear a load, in the whole scene.
    pub contacts: u32,
}
