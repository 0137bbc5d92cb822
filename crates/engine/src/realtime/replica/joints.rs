//! A replica's joints, which enter together with the bodies that they join.

use super::bodies::Tracks;
use super::joint_tracks::JointTracks;
use crate::collision::Work;
use crate::world::{Edit, JointId, World};

impl Tracks {
    /// Removes joints. Their bodies may overlap here, so they are set down as the server has them.
    pub(super) fn unjoint(&mut self, world: &mut World, removals: &mut [Edit]) {
        for removal in &*removals {
            if let Edit::Joint(id, _) = *removal {
                self.joints.waiting.retain(|&it| it != id);
                world.ends(id).for_each(|end| self.put_back(end));
            }
        }
        if !removals.is_empty() {
            // The server had room for the pairs that this brings, so the replica has.
            let _ = world.apply_within(removals, &|_, _| true, &mut Work::capped(u64::MAX));
        }
    }

    /// Changes what acts on a joint at once, if it can. Otherwise the joint waits for its bodies.
    pub(super) fn set_joint(&mut self, world: &mut World, id: JointId, edit: &mut Edit) {
        let waits = self.joints.waiting.contains(&id);
        if !waits && world.joint(id).is_some() && world.apply(std::slice::from_mut(edit)).is_ok() {
            return;
        }
        if let Edit::Joint(_, model) = edit {
            std::mem::swap(&mut self.joints.slots[id.0].model, model);
            self.joints.waiting.extend((!waits).then_some(id));
        }
    }

    /// Chooses the bodies of each joint that waits.
    pub(super) fn choose_for_joints(&mut self) {
        for index in 0..self.joints.waiting.len() {
            let model = &self.joints.slots[self.joints.waiting[index].0].model;
            let ends = model.as_ref().map_or([None; 2], |it| it.bodies);
            ends.into_iter().flatten().for_each(|end| self.choose(end));
        }
    }

    /// Adds the waiting joints to the edits, and gives those of the chosen the server's turns.
    pub(super) fn offer_joints(&mut self, world: &mut World) {
        let JointTracks {
            slots,
            waiting,
            lent,
        } = &mut self.joints;
        for &id in &*waiting {
            let track = &mut slots[id.0];
            if let Some(joint) = &mut track.model {
                **joint = joint.starting_at(&track.positions);
            }
            self.edits.push(Edit::Joint(id, track.model.take()));
        }
        for id in self.chosen.iter().flat_map(|&body| world.joints_of(body)) {
            if !std::mem::replace(&mut slots[id.0].is_lent, true) {
                lent.push(id);
            }
        }
        (lent.iter()).for_each(|&id| world.swap_positions(id, &mut slots[id.0].positions));
    }

    /// Undoes the offer, but for what the world has `accepted`.
    pub(super) fn withdraw_joints(&mut self, world: &mut World, accepted: bool) {
        let joints = &mut self.joints;
        for edit in &mut self.edits {
            if let Edit::Joint(id, model) = edit {
                joints.slots[id.0].model = model.take();
            }
        }
        for id in joints.lent.drain(..) {
            let track = &mut joints.slots[id.0];
            track.is_lent = false;
            match world.joint(id) {
                Some(state) if accepted => track.positions = state.positions,
                _ => world.swap_positions(id, &mut track.positions),
            }
        }
        if accepted {
            for id in joints.waiting.drain(..) {
                world.set_opening(id, joints.slots[id.0].opening);
            }
        }
    }
}
