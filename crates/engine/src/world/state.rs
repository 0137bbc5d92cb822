//! The world's state that persists from one tick to the next.

use serde::{Deserialize, Serialize};

use super::body::Body;
use super::broad::Neighbours;
use super::contact_patches::ContactPatches;
use super::gripper::RestingHand;
use super::ids::grip_slots;
use super::joints::Joints;
use super::keep_out::KeepOuts;
use super::{Fits, Grip, MAX_GRIPS, Motion, slots};
use crate::collision::{Contact, Manifold};
use crate::dynamics::Damper;
use crate::haptics::{Attachment, Hand, Order};
use crate::math::{Matrix, Pose, Twist, Vector, place};

/// A hand slower than this, in m/s, says little of how another will move.
const STILL: f64 = 0.005;

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    #[serde(with = "slots")]
    pub(super) bodies: Vec<Body>,
    pub(super) neighbours: Neighbours,
    pub(super) fits: Fits,
    pub(super) patches: ContactPatches,
    pub(super) joints: Joints,
    #[serde(with = "slots")]
    pub(super) grips: [Option<Grip>; MAX_GRIPS],
    /// A bit for each slot that has a grip, which spares a tick the empty ones.
    pub(super) gripped: u64,
    #[serde(with = "slots")]
    pub(super) hands: [Option<Hand>; MAX_GRIPS],
    #[serde(with = "slots")]
    pub(super) dampers: [Option<GripDamper>; MAX_GRIPS],
    #[serde(with = "slots")]
    pub(super) resting_hands: [Option<RestingHand>; MAX_GRIPS],
    pub(super) is_replica: bool,
    pub(super) keep_outs: KeepOuts,
    #[serde(with = "slots")]
    pub(super) hand_paths: [Option<HandPath>; MAX_GRIPS],
    pub(super) gravity: Vector,
    pub(super) skin: f64,
    pub(super) period: f64,
}

/// Where a hand was at the last step.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct HandPath {
    pose: Pose,
    /// In a late step, how far it is from where its present velocity alone would have taken it.
    departure: Option<Twist>,
}

/// The damping that a grip on a link has beyond its gains.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct GripDamper {
    pub(super) damper: Damper,
    /// Seconds since it was derived.
    pub(super) age: f64,
}

/// A contact's place in the world.
pub(super) struct Touch {
    /// Midway between the surfaces.
    pub(super) point: Vector,
    /// From the pair's second body towards its first.
    pub(super) normal: Vector,
    pub(super) friction: f64,
}

impl State {
    /// Notes where the hands are at the start of a step.
    pub(super) fn trace_hands(&mut self, late: bool) {
        for slot in grip_slots(self.gripped) {
            let (path, grip) = (&mut self.hand_paths[slot], &self.grips[slot]);
            let Some(hand) = &self.hands[slot] else {
                *path = None;
                continue;
            };
            let has_mass = || grip.is_some_and(|it| it.order == Order::Second);
            let departure = (path.filter(|_| late && has_mass()))
                .map(|it| Twist::between(&it.pose, &hand.pose) - hand.velocity * self.period);
            let pose = hand.pose;
            *path = Some(HandPath { pose, departure });
        }
    }

    /// The departure of the hand on a grip, if this step is late.
    pub(super) fn departure(&self, grip: usize) -> Option<Twist> {
        self.hand_paths[grip].as_ref()?.departure
    }

    /// The hands on a body besides the one on `grip`, if there are any, about `origin`.
    pub(super) fn other_hands(
        &self,
        body: usize,
        grip: usize,
        origin: &Vector,
    ) -> Option<Attachment> {
        let (own, mut all) = (self.hands[grip].as_ref()?.velocity.linear, None);
        for (slot, other, hand) in self.holds(body).filter(|it| it.0 != grip) {
            let all: &mut Attachment = all.get_or_insert_default();
            let (gains, rest) = (&other.gains, Twist::default());
            let lever = place(
                &self.bodies[body].state.pose,
                &other.anchor.translation.vector,
            ) - origin;
            let turning =
                [gains.angular_stiffness, gains.angular_damping].map(Matrix::from_diagonal_element);
            (all.springs).attach(&lever, gains.stiffness, &turning[0], &hand.velocity);
            (all.dampers).attach(&lever, gains.damping, &turning[1], &rest);
            if let Some(damper) = self.damper(slot) {
                damper.attach(&mut all.dampers, &lever, &rest, 1.0);
            }
            // Hands that carry one thing move together, and a still hand stays still.
            let together = hand.velocity.linear.dot(&own) / (own.norm_squared() + STILL * STILL);
            all.correlation = together.clamp(-1.0, 1.0);
        }
        all
    }

    /// The grips by which hands hold a body, each with its slot.
    pub(super) fn holds(&self, body: usize) -> impl Iterator<Item = (usize, &Grip, &Hand)> {
        self.grips_in(self.bodies[body].held_by)
    }

    /// The grips by which hands hold any link of a body's mechanism.
    pub(super) fn moves(&self, body: usize) -> impl Iterator<Item = &Grip> {
        self.grips_in(self.bodies[body].moved_by)
            .map(|(_, grip, _)| grip)
    }

    /// What the grip in a slot has beyond its gains, while its body is a link.
    pub(super) fn damper(&self, slot: usize) -> Option<&Damper> {
        let is_link = self
            .joints
            .topology
            .is_link(self.grips[slot].as_ref()?.body.0);
        Some(&self.dampers[slot].as_ref().filter(|_| is_link)?.damper)
    }

    /// Whether two bodies need no pair: a joint spares them, neither can move, or one is not there.
    pub(super) fn is_exempt(&self, bodies: [usize; 2]) -> bool {
        let motions = bodies.map(|body| self.bodies[body].motion());
        let moves = motions.map(|motion| motion != Some(Motion::Static));
        motions.contains(&None) || self.neighbours.exemptions.holds(bodies, moves)
    }

    fn grips_in(&self, slots: u64) -> impl Iterator<Item = (usize, &Grip, &Hand)> {
        grip_slots(slots)
            .map_while(|slot| Some((slot, self.grips[slot].as_ref()?, self.hands[slot].as_ref()?)))
    }

    /// Whether a pair of moving bodies touches, or their bounds say that it may during this tick.
    pub(super) fn may_touch(&self, pair: usize) -> bool {
        let [first, second] = self.neighbours.pair(pair).bodies;
        self.neighbours.manifold(pair).is_some()
            || (self.bodies[first].ahead).overlaps(&self.bodies[second].ahead)
    }

    /// The pairs in which a body has contacts.
    pub(super) fn touching(&self, body: usize) -> impl Iterator<Item = (usize, &Manifold)> {
        (self.neighbours.pairs_of(body))
            .filter_map(|pair| Some((pair, self.neighbours.manifold(pair)?)))
    }

    pub(super) fn touch(&self, pair: usize, contact: &Contact) -> Touch {
        let [first, second] = self
            .neighbours
            .pair(pair)
            .bodies
            .map(|body| &self.bodies[body]);
        let normal = second.state.pose.rotation * contact.normal;
        let depth = first.shape().map_or(0.0, |shape| shape.rounding()) + contact.gap / 2.0;
        let product = match contact.load.loose {
            true => first.material.friction * second.material.friction,
            false => first.material.static_friction * second.material.static_friction,
        };
        Touch {
            point: place(&first.state.pose, contact.point()) - normal * depth,
            normal,
            friction: product.sqrt(),
        }
    }
}
