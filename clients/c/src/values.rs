//! The plain values that C reads and writes.

use tangere_client::{Pose, Quaternion, State};

/// A point or a direction.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct TangereVector {
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

/// An orientation. No turn at all is w = 1.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct TangereQuaternion {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub w: f64,
}

/// Where a frame stands.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct TangerePose {
    pub position: TangereVector,
    pub orientation: TangereQuaternion,
}

/// Where a device stands.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub enum TangereState {
    /// Force is zero, or fading to zero.
    #[default]
    Disabled,
    /// Force is ramping in.
    Engaging,
    /// Full force.
    Enabled,
    /// The device or the world is paused.
    Paused,
    /// No force until `tangere_clear_fault`.
    Fault,
}

impl From<[f64; 3]> for TangereVector {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self { x, y, z }
    }
}

impl From<Pose> for TangerePose {
    fn from(pose: Pose) -> Self {
        let Quaternion { w, x, y, z } = pose.orientation;
        Self {
            position: pose.position.into(),
            orientation: TangereQuaternion { x, y, z, w },
        }
    }
}

impl From<TangerePose> for Pose {
    fn from(
        TangerePose {
            position,
            orientation,
        }: TangerePose,
    ) -> Self {
        let TangereQuaternion { x, y, z, w } = orientation;
        Self {
            position: [position.x, position.y, position.z],
            orientation: Quaternion { w, x, y, z },
        }
    }
}

impl From<State> for TangereState {
    fn from(state: State) -> Self {
        match state {
            State::Engaging => Self::Engaging,
            State::Enabled => Self::Enabled,
            State::Paused => Self::Paused,
            State::Fault => Self::Fault,
            _ => Self::Disabled,
        }
    }
}
