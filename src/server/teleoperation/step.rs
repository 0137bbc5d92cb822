//! A motion of a tool and of its mechanism's joints together, as one vector.

use std::ops::{Add, Mul, Sub};

use tangere_engine::math::{Twist, Vector};

use crate::server::mirror::history::MAX_AXES;

/// The tool's three linear and three angular parts, and then one for each axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    parts: [f64; 6 + MAX_AXES],
    /// The parts beyond this many are zero, and cost no time.
    used: usize,
}

impl Default for Step {
    fn default() -> Self {
        Self {
            parts: [0.0; _],
            used: 6,
        }
    }
}

impl Step {
    pub(super) fn new(twist: &Twist, axes: impl Iterator<Item = f64>) -> Self {
        let mut step = Self::default();
        let all = twist
            .linear
            .iter()
            .chain(&twist.angular)
            .copied()
            .chain(axes);
        step.used = step
            .parts
            .iter_mut()
            .zip(all)
            .map(|(part, value)| *part = value)
            .count();
        step
    }

    pub(super) fn twist(&self) -> Twist {
        let [linear, angular] =
            [0, 3].map(|first| Vector::from_column_slice(&self.parts[first..first + 3]));
        Twist { linear, angular }
    }

    pub(super) fn axes(&self) -> &[f64] {
        &self.parts[6..self.used]
    }

    pub(super) fn dot(&self, other: &Self) -> f64 {
        (0..self.used)
            .map(|at| self.parts[at] * other.parts[at])
            .sum()
    }

    pub(super) fn norm(&self) -> f64 {
        self.dot(self).sqrt()
    }
}

impl Add for Step {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.used = self.used.max(other.used);
        (0..self.used).for_each(|at| self.parts[at] += other.parts[at]);
        self
    }
}

impl Sub for Step {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Step {
    type Output = Self;

    fn mul(mut self, factor: f64) -> Self {
        (0..self.used).for_each(|at| self.parts[at] *= factor);
        self
    }
}
