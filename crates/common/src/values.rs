//! The plain values that a program exchanges with Tangere: SI units, in the world's axes.

/// An orientation. Tangere normalises those that it is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quaternion {
    /// The cosine of half the angle.
    pub w: f64,
    /// The axis's x, times the sine of half the angle.
    pub x: f64,
    /// The axis's y, times the sine of half the angle.
    pub y: f64,
    /// The axis's z, times the sine of half the angle.
    pub z: f64,
}

impl Default for Quaternion {
    /// No turn at all.
    fn default() -> Self {
        Self {
            w: 1.0,
            x: 0.0,
            y: 0.0,
            z: 0.0,
        }
    }
}

/// Where a frame stands in the world.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    /// Its origin, in m.
    pub position: [f64; 3],
    /// The turn from the world's axes to its own.
    pub orientation: Quaternion,
}

impl Pose {
    /// The pose at `position`, with the world's axes.
    pub fn at(position: [f64; 3]) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }
}

/// How fast a body moves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Velocity {
    /// Of its centre of mass, in m/s.
    pub linear: [f64; 3],
    /// In rad/s.
    pub angular: [f64; 3],
}

/// What a device is to exert on the hand.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wrench {
    /// In N.
    pub force: [f64; 3],
    /// In N·m.
    pub torque: [f64; 3],
}
