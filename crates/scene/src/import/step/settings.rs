//! What meshing one solid goes by: its plan, its units and its budget.

use super::budget::Budget;
use super::plan::Plan;

#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub(super) plan: &'a Plan,
    /// What the solid's units of length and angle are worth.
    pub(super) metres: f64,
    pub(super) radians: f64,
    pub(super) budget: &'a Budget,
}

impl Settings<'_> {
    /// Points this near each other, in the solid's units, may be taken for one.
    pub(super) fn near(self) -> f64 {
        self.plan.general / self.metres / 4.0
    }

    /// Files are written to a few micrometres. What misses by this much is a misreading.
    pub(super) fn slack(self) -> f64 {
        1e-4 / self.metres
    }
}
