//! Kinematics of mechanisms: mobility and inverse kinematics.

mod posture;
mod reach;
#[cfg(test)]
mod tests;

pub use posture::Posture;
pub use reach::{MAX_FREEDOMS, Target};

type Dense = nalgebra::DMatrix<f64>;
type Column = nalgebra::DVector<f64>;

/// A singular value under this share of a unit, or of the greatest, counts as zero.
const NEGLIGIBLE: f64 = 1e-8;
