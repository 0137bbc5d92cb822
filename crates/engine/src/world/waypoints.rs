//! The poses that tools pass through within a tick.
//!
//! A tick may move a body in several sweeps, such as along a face and then down over its edge.
//! Only that way is proven clear: the straight line from one tick's pose to the next is not.

use super::body::Body;
use super::{BodyId, MAX_GRIPS, World};
use crate::math::Pose;

/// An island makes at most 16 sweeps in a tick.
const CAPACITY: usize = 16 * MAX_GRIPS;

pub(super) struct Waypoints(Vec<(BodyId, Pose)>);

impl Waypoints {
    pub(super) fn new() -> Self {
        Self(Vec::with_capacity(CAPACITY))
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// Notes where a body stands between two sweeps, if it is a tool.
    pub(super) fn note(&mut self, slot: usize, body: &Body) {
        if body.is_tool && self.0.len() < CAPACITY {
            self.0.push((BodyId(slot), body.state.pose));
        }
    }
}

impl World {
    /// Where tools stood between the sweeps of the last step, in order. From each pose to the next,
    /// a body slides and turns steadily about its centre of mass.
    pub fn waypoints(&self) -> &[(BodyId, Pose)] {
        &self.stepper.waypoints.0
    }
}
