//! A tool's gripper: the joints of its mechanism that follow a device's opening.

use arrayvec::ArrayVec;

use serde::{Deserialize, Serialize};

use super::ids::grip_slots;
use super::{GripId, Jaw, JointId, World};
use crate::haptics::Hand;
use crate::math::Twist;

/// The most joints in one gripper.
pub const MAX_JAWS: usize = 32;
/// A jaw that stands this share of its span from where it is told, presses on something.
const PRESSING: f64 = 0.01;
/// A resting hand keeps this much of the last one's stretch, in m and rad: enough to bear a load,
/// and too little to fling a tool that the last was pressing on a wall.
const STRETCH: [f64; 2] = [0.005, 0.02];

/// Stands in for a hand that has left while the jaws hold something, since parked jaws would not squeeze.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct RestingHand {
    /// Of the tool's body when it came to rest.
    placements: u64,
    /// Whether the tool has been driven since the last step.
    is_attended: bool,
}

impl World {
    fn jaws(&self, tool: GripId) -> impl Iterator<Item = (JointId, usize, Jaw)> {
        let links = self
            .grip(tool)
            .into_iter()
            .flat_map(|it| self.links(it.body));
        let jaw = move |id: JointId| {
            let (axis, jaw) = self.state.joints.get(id.0)?.jaw_of(tool)?;
            Some((id, axis, jaw))
        };
        (links
            .flat_map(|link| self.owned_joints(link))
            .filter_map(jaw))
        .take(MAX_JAWS)
    }

    /// Where a tool's most open jaw stands, from 0 for closed to 1 for open.
    pub fn opening(&self, tool: GripId) -> Option<f64> {
        let opening = |(id, axis, jaw): (JointId, usize, Jaw)| {
            Some(jaw.opening(self.joint(id)?.positions[axis]))
        };
        self.jaws(tool).filter_map(opening).reduce(f64::max)
    }

    /// Sends a tool's jaws to an opening, until further notice.
    pub fn drive_gripper(&mut self, tool: GripId, opening: f64) {
        for id in ArrayVec::<_, MAX_JAWS>::from_iter(self.jaws(tool).map(|it| it.0)) {
            self.set_opening(id, Some(opening));
        }
    }

    fn is_squeezing(&self, tool: GripId) -> bool {
        let is_pressing = |(id, axis, jaw): (JointId, usize, Jaw)| {
            let state = self.joint(id)?;
            let asked = self.state.joints.get(id.0)?.axes[axis]?
                .motor_at(state.opening)?
                .position?;
            Some((jaw.opening(asked) - jaw.opening(state.positions[axis])).abs() > PRESSING)
        };
        self.jaws(tool).any(|it| is_pressing(it) == Some(true))
    }

    /// The hand that a grip is to have: the one given, or else a resting one if it needs that.
    pub(super) fn or_resting(&mut self, id: GripId, hand: Option<Hand>) -> Option<Hand> {
        let before = self.state.resting_hands.get_mut(id.0)?.take();
        if hand.is_some() || !self.is_squeezing(id) {
            return hand;
        }
        let (grip, last) = (self.grip(id)?, self.state.hands[id.0]);
        let state = &self.state.bodies[grip.body.0].state;
        let (slack, placements) = (Hand::at_rest(state.pose * grip.anchor), state.placements);
        self.state.resting_hands[id.0] = Some(RestingHand {
            placements,
            is_attended: true,
        });
        match (before, last) {
            (Some(before), Some(_)) if before.placements == placements => last,
            (None, Some(last)) => {
                let Twist { linear, angular } = Twist::between(&slack.pose, &last.pose);
                let velocity = Twist {
                    linear: linear.cap_magnitude(STRETCH[0]),
                    angular: angular.cap_magnitude(STRETCH[1]),
                };
                Some(Hand::at_rest(Hand { velocity, ..slack }.after(1.0).pose))
            }
            _ => Some(slack),
        }
    }

    /// Gives resting hands to the tools that nobody drives, and takes away those that are not needed.
    pub(super) fn review_resting_hands(&mut self) {
        for slot in grip_slots(self.state.gripped) {
            if self.state.resting_hands[slot].is_none() && self.state.hands[slot].is_some() {
                continue;
            }
            let (resting, grip) = (self.state.resting_hands[slot], self.state.grips[slot]);
            if !self.state.is_replica {
                self.drive(GripId(slot), None);
            } else if let Some(resting) = resting {
                // There a tool with no device must park, to follow the server's.
                self.state.resting_hands[slot] = resting.is_attended.then_some(RestingHand {
                    is_attended: false,
                    ..resting
                });
                if !resting.is_attended {
                    self.change_grip(slot, grip, None);
                }
            }
        }
    }

    /// Says that the world follows a server's.
    pub(crate) fn become_replica(&mut self) {
        self.state.is_replica = true;
        self.expect_distant_tissue();
    }

    pub(crate) fn set_opening(&mut self, id: JointId, opening: Option<f64>) {
        self.state.joints.set_opening(id.0, opening);
    }
}
