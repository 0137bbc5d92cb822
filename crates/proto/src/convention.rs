//! What the names in a `Convention` stand for.

use crate::{ConventionPreset, Direction, LengthUnit};

impl ConventionPreset {
    /// Where its x, y and z point, and its units of length and torque, in m and N·m.
    pub fn meaning(self) -> ([Direction; 3], f64, f64) {
        use Direction::{Back, Forward, Left, Right, Up};
        match self {
            Self::Unspecified | Self::Ros => ([Forward, Left, Up], 1.0, 1.0),
            Self::Unity => ([Right, Up, Forward], 1.0, 1.0),
            Self::Unreal => ([Forward, Right, Up], 0.01, 1.0),
            Self::Openxr => ([Right, Up, Back], 1.0, 1.0),
            Self::Openhaptics => ([Right, Up, Back], 0.001, 0.001),
            Self::ForceDimension => ([Back, Right, Up], 1.0, 1.0),
        }
    }
}

impl Direction {
    /// In the world's axes. It is zero if unspecified.
    pub fn in_world(self) -> [f64; 3] {
        match self {
            Self::Unspecified => [0.0; 3],
            Self::Forward => [1.0, 0.0, 0.0],
            Self::Back => [-1.0, 0.0, 0.0],
            Self::Left => [0.0, 1.0, 0.0],
            Self::Right => [0.0, -1.0, 0.0],
            Self::Up => [0.0, 0.0, 1.0],
            Self::Down => [0.0, 0.0, -1.0],
        }
    }
}

impl LengthUnit {
    pub fn metres(self) -> Option<f64> {
        match self {
            Self::Unspecified => None,
            Self::Metre => Some(1.0),
            Self::Centimetre => Some(0.01),
            Self::Millimetre => Some(0.001),
            Self::Inch => Some(0.0254),
        }
    }
}
