//! Conversions of poses and velocities to and from a recording's messages.

use tangere_engine::math::{Pose, Rotation, Twist, Vector, pose};

use crate::RecordedMotion;

/// In m. A body that falls for a month stays within it.
const FARTHEST: f64 = 1e15;

impl RecordedMotion {
    pub fn of(pose: &Pose, Twist { linear, angular }: &Twist) -> Self {
        let [x, y, z, w] = pose.rotation.coords.into();
        Self {
            position: pose.translation.vector.as_slice().to_vec(),
            orientation: vec![w, x, y, z],
            velocity: [linear.as_slice(), angular.as_slice()].concat(),
        }
    }

    /// The exact values that were written, or `None` if they are not a valid pose.
    pub fn read(&self) -> Option<(Pose, Twist)> {
        let position = Vector::from(<[f64; 3]>::try_from(&*self.position).ok()?);
        let [w, x, y, z] = (*self.orientation).try_into().ok()?;
        let (&[linear, angular], []) = self.velocity.as_chunks::<3>() else {
            return None;
        };
        let turn = nalgebra::Quaternion::new(w, x, y, z);
        let [linear, angular] = [linear, angular].map(Vector::from);
        (position.norm() < FARTHEST && (turn.norm() - 1.0).abs() < 1e-3).then(|| {
            let rotation = Rotation::new_unchecked(turn);
            (pose(position, rotation), Twist { linear, angular })
        })
    }
}
