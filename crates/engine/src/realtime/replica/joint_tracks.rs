//! What a replica knows of the server's joints.

use crate::world::{Joint, JointId, MAX_JOINTS};

#[derive(Default)]
pub(super) struct JointTrack {
    /// As the server last had them.
    pub(super) positions: [f64; 6],
    pub(super) opening: Option<f64>,
    /// The joint that waits to enter. Otherwise one that was displaced, since a tick frees nothing.
    pub(super) model: Option<Box<Joint>>,
    /// Whether the world has `positions` for the length of a try.
    pub(super) is_lent: bool,
}

pub(super) struct JointTracks {
    pub(super) slots: Vec<JointTrack>,
    pub(super) waiting: Vec<JointId>,
    pub(super) lent: Vec<JointId>,
}

impl JointTracks {
    pub(super) fn new() -> Self {
        let slots = std::iter::repeat_with(JointTrack::default).take(MAX_JOINTS);
        Self {
            slots: slots.collect(),
            waiting: Vec::with_capacity(MAX_JOINTS),
            lent: Vec::with_capacity(MAX_JOINTS),
        }
    }
}
