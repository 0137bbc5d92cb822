//! Keeps a wedge from holding harder than it was driven.
//!
//! Between rigid bodies, friction can sustain any pressure, and a solver that starts from the last
//! forces goes on finding it. So when a wedge's load comes near the most that it has borne, its
//! forces are forgotten. A part that is pulled then comes free, and one that is pushed stays.

use serde::{Deserialize, Serialize};

/// A wedge is tried at this share of its greatest load,
const NEAR: f64 = 0.8;
/// and again whenever the load has grown by this factor.
const GROWTH: f64 = 1.1;
/// The share of a higher load that counts in one tick, so that a blow does not count whole.
const LASTING: f64 = 0.05;

/// One measure of a wedge's load, in N.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Load {
    greatest: f64,
    /// The load at the last try, or a lower one since.
    tried: f64,
}

impl Load {
    /// Notes a tick's load, and says whether it calls for a try.
    fn bear(&mut self, load: f64) -> bool {
        self.greatest += LASTING * (load - self.greatest).max(0.0);
        let is_due = load > (NEAR * self.greatest).max(GROWTH * self.tried);
        self.tried = if is_due { load } else { self.tried.min(load) };
        is_due
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Wedging {
    /// A peg that was wrenched about is freed by a pull, so the force also counts by itself.
    force: Load,
    /// With the torque, which is all that frees a nut.
    wrench: Load,
    is_due: bool,
}

impl Wedging {
    /// Notes the sizes of a tick's load on a pair that is wedged.
    pub(crate) fn bear(&mut self, force: f64, wrench: f64) {
        self.is_due = self.force.bear(force) | self.wrench.bear(wrench);
    }

    /// Whether the next solve is to start from no forces.
    pub(crate) fn take_try(&mut self) -> bool {
        std::mem::take(&mut self.is_due)
    }
}
