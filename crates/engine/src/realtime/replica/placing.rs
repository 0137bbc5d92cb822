//! Teleports a replica's bodies to the server's poses: new ones, and those that cannot slide there.
//!
//! Whatever is in the way is teleported too, a held body included. That always succeeds, since on
//! the server no two of them cross. A mechanism is teleported whole.

use super::bodies::Tracks;
use super::size;
use crate::collision::Work;
use crate::math::{Pose, Twist};
use crate::world::{BodyId, Edit, Motion, Refusal, World};

/// The most bodies that are chosen in a tick before any is found to be in their way.
const BATCH: usize = 256;
/// The most tries in a tick, and the work allowed to prove each: about 0.15 ms.
const TRIES: usize = 4;
const PROOF: u64 = 15_000;

impl Tracks {
    /// Makes an edit that moves nothing, and leaves in it whatever must be freed.
    pub(super) fn edit(&mut self, world: &mut World, edit: &mut Edit) {
        match edit {
            Edit::Body(id, model) => {
                let track = &mut self.slots[id.0];
                std::mem::swap(&mut track.arrival, model);
                track.load = Default::default();
                if track.arrival.is_some() {
                    return self.put_back(*id);
                } else if model.is_some() {
                    // It never entered, so its slot is empty.
                    return;
                }
            }
            &mut Edit::Joint(id, _) => return self.set_joint(world, id, edit),
            Edit::Material(id, material) => {
                let arrival = self.slots[id.0].arrival.iter_mut();
                arrival.for_each(|model| model.material = *material);
            }
            Edit::Load(id, load) => self.slots[id.0].load = *load,
            _ => {}
        }
        // It is refused only for a body that has yet to arrive.
        let _ = world.apply(std::slice::from_mut(edit));
    }

    /// Has a body set down where the server has it.
    pub(super) fn put_back(&mut self, id: BodyId) {
        if !std::mem::replace(&mut self.slots[id.0].due, true) {
            self.due.push(id);
        }
    }

    pub(super) fn was_set_down(&self, id: BodyId) -> bool {
        self.slots[id.0].chosen
    }

    /// Sets down the bodies that are due, and says whether it did.
    pub(super) fn set_down(&mut self, world: &mut World) -> bool {
        // Those that a failed try chose are still due, and stay chosen.
        self.chosen.retain(|id| {
            let track = &mut self.slots[id.0];
            track.chosen = track.due;
            track.chosen
        });
        for index in 0..self.due.len().min(BATCH) {
            self.choose(self.due[index]);
        }
        self.choose_for_joints();
        if self.chosen.is_empty() {
            return false;
        }
        for _ in 0..TRIES {
            self.choose_mechanisms(world);
            match self.try_chosen(world) {
                Ok(()) => {
                    self.finish(world);
                    return true;
                }
                Err(Refusal::Crossed(ids) | Refusal::Unproven(ids)) => {
                    ids.into_iter().for_each(|id| self.choose(id));
                }
                Err(Refusal::Disjointed(id)) => world.ends(id).for_each(|id| self.choose(id)),
                Err(_) => break,
            }
        }
        false
    }

    /// Chooses all that is joined to the chosen, but for static bodies, which are in their places.
    fn choose_mechanisms(&mut self, world: &World) {
        let mut index = 0;
        while let Some(&body) = self.chosen.get(index) {
            let jointed = world.joints_of(body).flat_map(|it| world.ends(it));
            for other in jointed.chain(world.links(body).nth(1)) {
                if world.motion(other) != Some(Motion::Static) {
                    self.choose(other);
                }
            }
            index += 1;
        }
    }

    pub(super) fn choose(&mut self, id: BodyId) {
        self.put_back(id);
        if !std::mem::replace(&mut self.slots[id.0].chosen, true) {
            self.chosen.push(id);
        }
    }

    fn try_chosen(&mut self, world: &mut World) -> Result<(), Refusal> {
        for &id in &self.chosen {
            let track = &mut self.slots[id.0];
            let (pose, mut velocity) = (track.report.pose, track.report.velocity);
            if let Some(mut model) = track.arrival.take() {
                velocity = velocity * f64::from(model.motion != Motion::Static);
                (model.pose, model.velocity) = (pose, velocity);
                self.edits.push(Edit::Body(id, Some(model)));
            } else if let Some(state) = world.body(id) {
                // A held body goes on with its hand.
                if world.is_held(id) || world.motion(id) == Some(Motion::Static) {
                    velocity = state.velocity;
                }
                self.edits.push(Edit::Place(id, pose, velocity));
            }
        }
        self.offer_joints(world);
        let (slots, near) = (&self.slots, 0.05 * world.skin());
        let agreed = |id: BodyId, pose: &Pose| {
            let track = &slots[id.0];
            track.chosen || size(&Twist::between(pose, &track.report.pose), 1.0) < near
        };
        let outcome = world.apply_within(&mut self.edits, &agreed, &mut Work::capped(PROOF));
        self.withdraw_joints(world, outcome.is_ok());
        for edit in self.edits.drain(..) {
            // A new body takes an empty slot, so only one that was refused is left here.
            if let Edit::Body(id, model) = edit {
                self.slots[id.0].arrival = model;
            }
        }
        outcome
    }

    fn finish(&mut self, world: &mut World) {
        for index in 0..self.chosen.len() {
            let id = self.chosen[index];
            let track = &mut self.slots[id.0];
            let is_driven = world.motion(id) == Some(Motion::Kinematic);
            (track.due, track.driven) = (false, track.report.velocity * f64::from(is_driven));
            // It is refused for a body that takes no load.
            let _ = world.apply(&mut [Edit::Load(id, track.load)]);
            self.list(world, id);
        }
        self.due.retain(|id| self.slots[id.0].due);
    }
}
