//! Axis-aligned bounding boxes.

use serde::{Deserialize, Serialize};

use crate::math::Vector;

/// A box along the world's axes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Bounds {
    pub(super) low: Vector,
    pub(super) high: Vector,
}

impl Bounds {
    pub(super) const NOTHING: Self = Self {
        low: Vector::new(f64::MAX, f64::MAX, f64::MAX),
        high: Vector::new(f64::MIN, f64::MIN, f64::MIN),
    };

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        (0..3).all(|k| self.low[k] <= other.high[k] && other.low[k] <= self.high[k])
    }

    pub(super) fn contains(&self, other: &Self) -> bool {
        (0..3).all(|k| self.low[k] <= other.low[k] && other.high[k] <= self.high[k])
    }

    pub(super) fn grown(&self, by: f64) -> Self {
        Self {
            low: self.low.add_scalar(-by),
            high: self.high.add_scalar(by),
        }
    }
}
