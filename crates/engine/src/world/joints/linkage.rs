//! A kinematic model of bodies and joints with no world, for use off the physics thread.

use super::{Exemptions, Joint, JointId, Joints};
use crate::world::body::Body;
use crate::world::{BodyId, BodyModel, Model, Motion};

pub struct Linkage {
    pub(super) bodies: Vec<Body>,
    pub(super) joints: Joints,
    exemptions: Exemptions,
}

/// All the links that joints and gears connect.
pub struct Mechanism {
    /// Parents first, each with the joint that it hangs from. One that floats has none.
    pub links: Vec<(BodyId, Option<JointId>)>,
    /// The other joints, each of which closes a loop.
    pub closures: Vec<JointId>,
}

impl Model {
    /// `None` if some joint is unsound, which a world would refuse by name.
    pub fn linkage(&self) -> Option<Linkage> {
        let bodies = self.bodies.iter().cloned().map(Some);
        Linkage::new(bodies, self.joints.iter().cloned().map(Some))
    }
}

impl Linkage {
    /// Takes each slot in turn. Angles count their turns from where they `start`.
    pub fn new(
        bodies: impl Iterator<Item = Option<BodyModel>>,
        joints: impl Iterator<Item = Option<Joint>>,
    ) -> Option<Self> {
        let body = |model: Option<BodyModel>| {
            let mut body = Body::default();
            body.replace(model.map(Box::new));
            body
        };
        let mut linkage = Self {
            bodies: bodies.map(body).collect(),
            joints: Joints::default(),
            exemptions: Exemptions::default(),
        };
        let Self {
            bodies,
            joints: own,
            exemptions,
        } = &mut linkage;
        for (slot, joint) in joints.enumerate() {
            own.exchange(JointId(slot), &mut joint.map(Box::new))?;
        }
        own.find_unsound(bodies).is_none().then_some(())?;
        own.rebuild(bodies, exemptions);
        (0..own.slots.len()).for_each(|slot| own.settle(slot, bodies, true));
        Some(linkage)
    }

    pub fn pose(&self, body: BodyId) -> crate::math::Pose {
        self.bodies[body.0].state.pose
    }

    /// No point of a body is farther from its origin.
    pub fn reach(&self, body: BodyId) -> f64 {
        self.bodies[body.0].arm + self.bodies[body.0].centre.norm()
    }

    /// A joint that there is, and where its axes stand.
    pub fn joint(&self, id: JointId) -> (&Joint, [f64; 6]) {
        let joint = self.joints.get(id.0).expect("the slot is filled");
        (joint, self.joints.slots[id.0].state.positions)
    }

    /// Whether joints keep two bodies from colliding, or both from moving.
    pub fn spares(&self, pair: [usize; 2]) -> bool {
        let moves = pair.map(|slot| self.bodies[slot].motion() != Some(Motion::Static));
        self.exemptions.holds(pair, moves)
    }

    /// In order of their lowest slots.
    pub fn mechanisms(&self) -> Vec<Mechanism> {
        let (joints, topology) = (&self.joints, &self.joints.topology);
        let mut mechanisms = std::collections::BTreeMap::new();
        for &link in topology.spanned() {
            let own = mechanisms
                .entry(topology.mechanism(link))
                .or_insert(Mechanism {
                    links: Vec::new(),
                    closures: Vec::new(),
                });
            let hanging = |&slot: &usize| {
                let side = joints.slots[slot].tree_joint;
                side.and_then(|side| joints.get(slot)?.bodies[side]) == Some(BodyId(link))
            };
            let tree_joint = topology.joints_of(link).find(hanging);
            own.links.push((BodyId(link), tree_joint.map(JointId)));
            let closures = joints
                .owned_by(link)
                .filter(|&it| joints.slots[it].tree_joint.is_none());
            own.closures.extend(closures.map(JointId));
        }
        mechanisms.into_values().collect()
    }
}
