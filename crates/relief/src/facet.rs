//! One pixel of the normal map: its normal, how that was found, and its error.

use super::pixel::Solution;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    /// From three lamps or more.
    Measured,
    /// From two lamps, and the neighbours' albedo.
    Partial,
    /// From the neighbours.
    Filled,
    /// No lamp lights it, so it is taken as level.
    Dark,
    Masked,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Facet {
    /// As long as the albedo.
    pub(super) normal: [f32; 3],
    pub(super) basis: Basis,
    /// The error of brightness, in thousandths. With three lamps, the departure from usual albedo.
    pub(super) error: u16,
}

impl Facet {
    pub(super) const fn level(basis: Basis) -> Self {
        Self {
            normal: [0.0, 0.0, 1.0],
            basis,
            error: 0,
        }
    }

    pub(super) fn solved(solution: Solution, basis: Basis, error: f64) -> Self {
        Self {
            normal: solution.normal.cast().into(),
            basis,
            error: (1e3 * error) as u16,
        }
    }

    pub(super) fn unit(&self) -> [f32; 3] {
        let [x, y, z] = self.normal;
        let scale = (x * x + y * y + z * z).sqrt().recip();
        [x * scale, y * scale, z * scale]
    }
}
