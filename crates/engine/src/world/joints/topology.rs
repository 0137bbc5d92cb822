//! The joint graph: each body's joints, its mechanism, and each mechanism's spanning tree.

use serde::{Deserialize, Serialize};

use super::{Exemptions, Joint, JointId, Joints, MAX_JOINTS, Slot};
use crate::geometry::Sets;
use crate::world::body::Body;
use crate::world::{BodyId, MAX_BODIES, Motion};

/// A *link* is a dynamic body with a joint. A *mechanism* is all the links that joints and gears
/// connect without passing through a body that is not dynamic.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::world) struct Topology {
    /// Each body with each of its joints, in order.
    ends: Vec<(usize, usize)>,
    /// For each body, up to the last that has a joint.
    places: Vec<Place>,
    #[serde(skip)]
    groups: Sets,
    #[serde(skip)]
    queue: Vec<usize>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Place {
    /// Its stretch of the `ends`.
    ends: [usize; 2],
    is_link: bool,
    /// The mechanism's lowest slot, and the next link in a ring of all of them.
    mechanism: usize,
    next: usize,
    /// On the lowest slot: whether the mechanism is jointed to a kinematic body.
    carried: bool,
    spanned: bool,
}

impl Topology {
    pub(super) fn new() -> Self {
        Self {
            ends: Vec::with_capacity(2 * MAX_JOINTS),
            places: Vec::with_capacity(MAX_BODIES),
            groups: Sets::with_capacity(MAX_BODIES),
            queue: Vec::with_capacity(MAX_BODIES),
        }
    }

    pub(in crate::world) fn joints_of(&self, body: usize) -> impl Iterator<Item = usize> {
        let [start, end] = self.places.get(body).map_or([0; 2], |place| place.ends);
        self.ends[start..end].iter().map(|end| end.1)
    }

    /// Every link, with parents before children.
    pub(super) fn spanned(&self) -> &[usize] {
        &self.queue
    }

    /// No body from this slot on has a joint.
    pub(in crate::world) fn extent(&self) -> usize {
        self.places.len()
    }

    pub(in crate::world) fn is_link(&self, body: usize) -> bool {
        self.places.get(body).is_some_and(|place| place.is_link)
    }

    /// A body that is no link is a mechanism by itself.
    pub(in crate::world) fn mechanism(&self, body: usize) -> usize {
        self.places.get(body).map_or(body, |place| place.mechanism)
    }

    pub(in crate::world) fn next_link(&self, body: usize) -> usize {
        self.places.get(body).map_or(body, |place| place.next)
    }

    /// Every link of a body's mechanism, starting with itself.
    pub(in crate::world) fn links(&self, body: usize) -> impl Iterator<Item = usize> {
        let next = move |&link: &usize| Some(self.next_link(link)).filter(|&next| next != body);
        std::iter::successors(Some(body), next)
    }

    pub(in crate::world) fn is_carried(&self, body: usize) -> bool {
        self.places
            .get(self.mechanism(body))
            .is_some_and(|place| place.carried)
    }

    /// The link that owns a joint: its child, if that is dynamic.
    pub(in crate::world) fn owner(&self, joint: &Joint) -> Option<usize> {
        let ends = joint.bodies.iter().rev().flatten();
        ends.map(|id| id.0).find(|&body| self.is_link(body))
    }

    fn list_ends(&mut self, slots: &[Slot], bodies: &[Body]) {
        self.ends.clear();
        for (slot, joint) in slots.iter().enumerate() {
            let ends = joint.model.iter().flat_map(|joint| joint.bodies).flatten();
            self.ends.extend(ends.map(|id| (id.0, slot)));
        }
        self.ends.sort_unstable();
        self.places.clear();
        let extent = self.ends.last().map_or(0, |end| end.0 + 1);
        self.places.resize(extent, Place::default());
        let mut start = 0;
        for own in self.ends.chunk_by(|a, b| a.0 == b.0) {
            let place = &mut self.places[own[0].0];
            place.ends = [start, start + own.len()];
            place.is_link = bodies[own[0].0].motion() == Some(Motion::Dynamic);
            start += own.len();
        }
    }

    fn find_mechanisms(&mut self, slots: &[Slot], bodies: &[Body]) {
        let joints = || slots.iter().filter_map(|slot| slot.model.as_deref());
        self.groups.reset(self.places.len());
        for joint in joints() {
            let Some(owner) = self.owner(joint) else {
                continue;
            };
            let leaders = joint
                .gearings()
                .filter_map(|(_, it)| slots[it.joint.0].model.as_deref());
            for id in leaders
                .chain([joint])
                .flat_map(|joint| joint.bodies)
                .flatten()
            {
                if self.is_link(id.0) {
                    self.groups.join(owner, id.0);
                }
            }
        }
        for body in 0..self.places.len() {
            let first = self.groups.find(body);
            (self.places[body].mechanism, self.places[body].next) = (first, body);
            self.places[body].next = std::mem::replace(&mut self.places[first].next, body);
        }
        for joint in joints() {
            let kinematic = |id: &BodyId| bodies[id.0].motion() == Some(Motion::Kinematic);
            if let Some(owner) = self.owner(joint) {
                let first = self.mechanism(owner);
                self.places[first].carried |= joint.bodies.iter().flatten().any(kinematic);
            }
        }
    }

    /// Grows the trees breadth first, from the ground and then from whatever floats. Shallow trees
    /// make short loops, and so a sparse factor.
    fn span(&mut self, slots: &mut [Slot]) {
        self.queue.clear();
        for slot in slots.iter_mut() {
            slot.tree_joint = None;
            let ends = slot.model.as_ref().map_or([None; 2], |joint| joint.bodies);
            if !ends
                .iter()
                .all(|end| end.is_some_and(|id| self.is_link(id.0)))
            {
                self.grow(slot);
            }
        }
        let mut done = 0;
        for root in 0..=self.places.len() {
            while let Some(&body) = self.queue.get(done) {
                done += 1;
                let [start, end] = self.places[body].ends;
                (start..end).for_each(|end| self.grow(&mut slots[self.ends[end].1]));
            }
            self.reach(root);
        }
    }

    /// Adds a joint to the tree, if it leads to a link that no tree has yet.
    fn grow(&mut self, slot: &mut Slot) {
        let ends = slot.model.as_ref().map_or([None; 2], |joint| joint.bodies);
        let reached = (0..2).find(|&side| ends[side].is_some_and(|id| self.reach(id.0)));
        slot.tree_joint = slot.tree_joint.or(reached);
    }

    fn reach(&mut self, body: usize) -> bool {
        let fresh = self.is_link(body) && !std::mem::replace(&mut self.places[body].spanned, true);
        self.queue.extend(fresh.then_some(body));
        fresh
    }
}

impl Joints {
    /// The first joint that names what is not there, or has nothing to move.
    pub(in crate::world) fn find_unsound(&self, bodies: &[Body]) -> Option<JointId> {
        let motion = |id: &BodyId| bodies.get(id.0).and_then(Body::motion);
        let sound = |joint: &Joint| {
            let ends = || joint.bodies.iter().flatten().map(motion);
            let leader = |it: super::Gearing| self.get(it.joint.0)?.axes.get(it.axis).copied()?;
            joint.bodies[0] != joint.bodies[1]
                && ends().all(|motion| motion.is_some())
                && ends().any(|motion| motion == Some(Motion::Dynamic))
                && joint
                    .gearings()
                    .all(|(_, gearing)| leader(gearing).is_some())
        };
        (self
            .filled()
            .find(|&slot| !self.get(slot).is_some_and(sound)))
        .map(JointId)
    }

    /// Works everything out again after joints have come or gone. None may be unsound.
    pub(in crate::world) fn rebuild(&mut self, bodies: &[Body], exemptions: &mut Exemptions) {
        let topology = &mut self.topology;
        topology.list_ends(&self.slots, bodies);
        topology.find_mechanisms(&self.slots, bodies);
        topology.span(&mut self.slots);
        for slot in &mut self.slots {
            let ends = slot
                .model
                .iter()
                .flat_map(|it| it.bodies.iter().zip(&it.frames));
            let arms = ends.filter_map(|(id, frame)| {
                let link = &bodies[id.filter(|id| topology.is_link(id.0))?.0];
                Some(link.arm + (frame.translation.vector - link.centre).norm())
            });
            slot.arm = arms.fold(0.0, f64::max);
        }
        let joints = self.slots.iter().filter_map(|slot| slot.model.as_deref());
        exemptions.rebuild(joints, &bodies[..topology.extent()], &mut topology.groups);
    }
}
