//! Applies the contact patches of the server's tissue in a replica.

use super::{Clock, TissueUpdate};
use crate::world::{BodyId, MAX_BODIES, World};

/// New patches differ from the old by a round trip's error, so they fade in over this share of one,
const HANDOVER: f64 = 0.25;
/// but in no more than this many seconds.
const LONGEST_HANDOVER: f64 = 0.05;
/// After a body is teleported, the tissue's current step still has its old pose.
const STALE_STEPS: u64 = 1;

pub(super) struct DistantTissue {
    newest: TissueUpdate,
    unfelt: bool,
    /// Counts the steps that were heard of.
    heard: u64,
    /// For each slot, the last of them that may be of the body where it no longer is.
    stale: Vec<u64>,
}

impl DistantTissue {
    pub(super) fn new() -> Self {
        Self {
            newest: TissueUpdate::default(),
            unfelt: false,
            heard: 0,
            stale: vec![0; MAX_BODIES],
        }
    }

    /// Leaves in `update` whatever must be freed.
    pub(super) fn receive(&mut self, update: &mut TissueUpdate) {
        std::mem::swap(&mut self.newest, update);
        (self.unfelt, self.heard) = (true, self.heard + 1);
    }

    pub(super) fn note_set_down(&mut self, body: BodyId) {
        self.stale[body.0] = self.heard + STALE_STEPS;
    }

    /// Gives the world the newest patches, once it is ready for them.
    pub(super) fn lend(&mut self, world: &mut World, clock: &Clock) {
        let TissueUpdate { answer, period } = &mut self.newest;
        let handover = (HANDOVER * clock.round_trip).min(LONGEST_HANDOVER);
        let feels = |body: BodyId| self.stale[body.0] < self.heard;
        self.unfelt = self.unfelt
            && !world.feel_distant_tissue(answer, [*period, handover.max(*period)], feels);
    }
}
