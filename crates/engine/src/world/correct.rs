//! The queries and corrections with which a relay's replica follows its server, between ticks.

use super::{BodyId, Drive, JointId, Motion, World};
use crate::collision::Work;
use crate::math::{Pose, Twist};

impl World {
    pub fn skin(&self) -> f64 {
        self.state.skin
    }

    pub fn motion(&self, id: BodyId) -> Option<Motion> {
        self.state.bodies[id.0].motion()
    }

    /// Whether a hand holds the body, or another link of its mechanism.
    pub(crate) fn is_held(&self, id: BodyId) -> bool {
        self.state.bodies[id.0].moved_by != 0
    }

    /// Whether forces move the body at present.
    pub(crate) fn is_loose(&self, id: BodyId) -> bool {
        let body = &self.state.bodies[id.0];
        body.motion() == Some(Motion::Dynamic) && (body.moved_by != 0 || !body.parks)
    }

    /// The link that stands for a body's whole mechanism. Any other body stands for itself.
    pub(crate) fn first_link(&self, id: BodyId) -> BodyId {
        BodyId(self.state.joints.topology.mechanism(id.0))
    }

    /// The body, and then the other links of its mechanism.
    pub(crate) fn links(&self, id: BodyId) -> impl Iterator<Item = BodyId> {
        self.state.joints.topology.links(id.0).map(BodyId)
    }

    pub(crate) fn joints_of(&self, id: BodyId) -> impl Iterator<Item = JointId> {
        self.state.joints.topology.joints_of(id.0).map(JointId)
    }

    pub(crate) fn has_joints(&self, id: BodyId) -> bool {
        self.joints_of(id).next().is_some()
    }

    /// The bodies that a joint joins, which the world is not one of.
    pub(crate) fn ends(&self, id: JointId) -> impl Iterator<Item = BodyId> + use<> {
        let joint = self.state.joints.get(id.0);
        joint
            .map_or([None; 2], |it| it.bodies)
            .into_iter()
            .flatten()
    }

    /// Exchanges a joint's positions, from which its turns are counted when it is next set down.
    pub(crate) fn swap_positions(&mut self, id: JointId, positions: &mut [f64; 6]) {
        self.state.joints.swap_positions(id.0, positions);
    }

    /// No point of the body is farther from its centre of mass.
    pub fn arm(&self, id: BodyId) -> f64 {
        self.state.bodies[id.0].arm
    }

    /// The step of the centre of mass that would take the body to `pose`.
    pub(crate) fn way_to(&self, id: BodyId, pose: &Pose) -> Twist {
        let body = &self.state.bodies[id.0];
        body.step_between(&body.state.pose, pose)
    }

    /// Where the body would be after that `step` from `pose`.
    pub(crate) fn advanced(&self, id: BodyId, pose: &Pose, step: Twist) -> Pose {
        let pivot = crate::math::place(pose, &self.state.bodies[id.0].centre);
        let start = *pose;
        crate::collision::Move { start, pivot, step }.at(1.0)
    }

    /// The bodies with which this one has a contact, loaded or not.
    pub fn touching(&self, id: BodyId) -> impl Iterator<Item = BodyId> {
        let other = move |(pair, _)| BodyId(self.state.neighbours.other(pair, id.0));
        let all = self.state.touching(id.0).map(other);
        all.filter(|other| !super::ids::is_barrier(other.0))
    }

    /// Makes a dynamic body and its mechanism stand fixed while no hand holds it, or frees it again.
    pub fn pin(&mut self, id: BodyId, pinned: bool) {
        if std::mem::replace(&mut self.state.bodies[id.0].pinned, pinned) != pinned {
            self.count_hands(id.0);
            self.wake_body(id);
        }
    }

    /// Gives a dynamic body this velocity, or drives a kinematic one at it.
    pub(crate) fn set_velocity(&mut self, id: BodyId, velocity: Twist) {
        let body = &mut self.state.bodies[id.0];
        match body.motion() {
            Some(Motion::Dynamic) => body.state.velocity = velocity,
            Some(Motion::Kinematic) if body.drive != Drive::Velocity(velocity) => {
                body.drive = Drive::Velocity(velocity);
            }
            _ => return,
        }
        self.wake_body(id);
    }

    /// Slides any kind of bodies along as much of their `steps` as contacts and joints allow, with
    /// no friction and no change of velocity. The `yielding` bodies are pushed aside, their links
    /// and those of the others follow, and all the rest stand still.
    pub(crate) fn nudge(
        &mut self,
        steps: impl Iterator<Item = (BodyId, Twist)> + Clone,
        yielding: &[BodyId],
        work: &mut Work,
    ) {
        let moved = steps.clone().map(|it| it.0).chain(yielding.iter().copied());
        moved.for_each(|id| self.wake_body(id));
        self.stepper.nudge(&mut self.state, steps, yielding, work);
    }

    fn wake_body(&mut self, id: BodyId) {
        self.sleep.wake_around(&mut self.state, id.0);
        self.sleep.wake(&mut self.state, id.0);
    }
}
