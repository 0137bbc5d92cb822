//! Read-only queries of a world: bodies, joints, contacts and grip snapshots.

use super::body::Role;
use super::{
    BodyId, BodyState, ContactReport, Drive, Freedom, Grip, GripId, Joint, JointId, JointState,
    Motion, PairWork, World,
};
use crate::collision::Contact;
use crate::haptics::{Hand, Snapshot};
use crate::math::{Pose, Twist, Wrench};

impl World {
    pub fn grip(&self, id: GripId) -> Option<&Grip> {
        self.state.grips.get(id.0)?.as_ref()
    }

    pub fn body(&self, id: BodyId) -> Option<BodyState> {
        let body = self.state.bodies.get(id.0)?;
        body.model.is_some().then_some(body.state)
    }

    /// Where a kinematic body is going, which its velocity does not show once it is blocked.
    pub(crate) fn drive_of(&self, id: BodyId) -> Option<Drive> {
        let body = self.state.bodies.get(id.0)?;
        (body.motion() == Some(Motion::Kinematic)).then_some(body.drive)
    }

    /// The bodies whose state the last tick, or an edit since the one before, may have changed.
    pub(crate) fn changed_bodies(&self) -> impl Iterator<Item = BodyId> {
        self.sleep.listed.iter().copied().map(BodyId)
    }

    pub fn joint(&self, id: JointId) -> Option<JointState> {
        self.state.joints.state(id.0)
    }

    /// The link that owns a joint.
    pub(crate) fn owner(&self, id: JointId) -> Option<BodyId> {
        let joints = &self.state.joints;
        joints.topology.owner(joints.get(id.0)?).map(BodyId)
    }

    /// Whether a slot's joint is the one that was there `before`, but for its motors.
    pub(crate) fn differs_only_in_motors(&self, id: JointId, before: Option<&Joint>) -> bool {
        let joints = &self.state.joints;
        let passive = |joint: &Joint| {
            joint.axes.map(|it| {
                Some(Freedom {
                    motor: None,
                    start: None,
                    ..it?
                })
            })
        };
        !joints.is_rebuilt(id, before) && joints.get(id.0).map(passive) == before.map(passive)
    }

    /// The joints that a link owns. Each joint has one owner.
    pub(crate) fn owned_joints(&self, link: BodyId) -> impl Iterator<Item = JointId> {
        self.state.joints.owned_by(link.0).map(JointId)
    }

    /// The loaded contacts of bodies that are awake, each with its pair.
    pub(super) fn loaded_contacts(&self) -> impl Iterator<Item = (usize, &Contact)> {
        let state = &self.state;
        let moves =
            |slot: usize| state.bodies[slot].rest.listed && state.bodies[slot].role != Role::Fixed;
        let pairs = self
            .sleep
            .listed
            .iter()
            .filter(move |&&slot| moves(slot))
            .flat_map(move |&slot| {
                state.touching(slot).filter(move |&(pair, _)| {
                    let other = state.neighbours.other(pair, slot);
                    !super::ids::is_barrier(other) && (other > slot || !moves(other))
                })
            });
        pairs.flat_map(|(pair, manifold)| {
            manifold
                .contacts
                .iter()
                .filter(|contact| contact.is_loaded())
                .map(move |contact| (pair, contact))
        })
    }

    /// The loaded contacts of bodies that are awake and of tissue, grouped by pair of bodies.
    pub fn contacts(&self) -> impl Iterator<Item = ContactReport> {
        let rigid = self.loaded_contacts().map(|(pair, contact)| {
            let touch = self.state.touch(pair, contact);
            ContactReport {
                bodies: self.state.neighbours.pair(pair).bodies.map(BodyId),
                point: touch.point,
                normal: touch.normal,
                force: contact.load.force,
            }
        });
        rigid.chain(self.state.patches.reports(&self.state.bodies))
    }

    /// Whether any link of the mechanism that a grip's hand moves bears on something.
    pub fn moves_a_contact(&self, id: GripId) -> bool {
        let bodies = self.sleep.listed.iter().map(|&it| &self.state.bodies[it]);
        (bodies.filter(|body| body.moved_by >> id.0 & 1 == 1)).any(|body| body.state.contacts > 0)
    }

    /// Where the last tick's collision work went. A pair appears once for each of its sweeps.
    pub fn pair_work(&self) -> impl Iterator<Item = PairWork> {
        self.stepper.pair_work.iter().copied()
    }

    /// Where the work of the last tick went.
    pub fn profile(&self) -> super::Profile {
        self.stepper.profile
    }

    /// The grip as the last tick left it.
    pub fn snapshot(&self, id: GripId) -> Option<Snapshot> {
        let Some(grip) = self.grip(id) else {
            return self.grasp_snapshot(id);
        };
        let body = &self.state.bodies[grip.body.0];
        let (proxy, velocity) = self.end_of(grip);
        let hand = self.state.hands[id.0].filter(|_| body.role != Role::Fixed);
        Some(Snapshot {
            proxy,
            velocity,
            gains: grip.gains,
            contacts: body.state.contacts,
            lagging: body.lagging || body.turn.crowded,
            surroundings: hand.and_then(|hand| self.surroundings(id, grip, &hand)),
        })
    }

    /// The body's end of a grip's spring.
    pub(super) fn end_of(&self, grip: &Grip) -> (Pose, Twist) {
        let body = &self.state.bodies[grip.body.0];
        let anchor = body.state.pose * grip.anchor;
        (
            anchor,
            body.state
                .velocity
                .at(&(anchor.translation.vector - body.pivot())),
        )
    }

    /// The wrench of a grip's spring and damper on the body, about the grip.
    pub(super) fn pull_of(&self, grip: &Grip, hand: &Hand) -> Wrench {
        let (anchor, velocity) = self.end_of(grip);
        let (stretch, slip, gains) = (
            Twist::between(&anchor, &hand.pose),
            hand.velocity - velocity,
            &grip.gains,
        );
        Wrench {
            force: stretch.linear * gains.stiffness + slip.linear * gains.damping,
            torque: stretch.angular * gains.angular_stiffness
                + slip.angular * gains.angular_damping,
        }
    }
}
