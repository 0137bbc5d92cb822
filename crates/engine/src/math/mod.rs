//! Poses, twists and wrenches: SI units, right-handed, in world axes unless a name says otherwise.

mod spatial;

pub use spatial::{Twist, Wrench};

/// A point or a direction.
pub type Vector = nalgebra::Vector3<f64>;
/// A rotation matrix or an inertia tensor.
pub type Matrix = nalgebra::Matrix3<f64>;
/// An orientation.
pub type Rotation = nalgebra::UnitQuaternion<f64>;
/// Where a frame stands in its parent frame.
pub type Pose = nalgebra::Isometry3<f64>;

/// The pose with its origin at `position`, turned by `rotation`.
pub fn pose(position: Vector, rotation: Rotation) -> Pose {
    Pose::from_parts(position.into(), rotation)
}

/// Carries a point of the frame `pose` into that frame's parent.
pub fn place(pose: &Pose, point: &Vector) -> Vector {
    pose.rotation * point + pose.translation.vector
}

/// Whether all seven numbers of a pose are finite.
pub fn is_finite(pose: &Pose) -> bool {
    (pose.translation.vector.sum() + pose.rotation.coords.sum()).is_finite()
}

/// How far any coordinate may lie from its origin, in metres.
pub const REACH: f64 = 10_000.0;
