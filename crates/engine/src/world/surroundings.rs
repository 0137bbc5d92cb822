//! Builds a snapshot's local model: the inertia, contacts and joint stops around a held body.

use super::body::{Body, Role};
use super::island::{OperationalSpace, own_resistance};
use super::{Grip, GripId, World};
use crate::dynamics::SolverBody;
use crate::geometry::MassProperties;
use crate::haptics::{
    Dynamics, FreeBody, Hand, MAX_STOPS, MAX_SUPPORTS, Support, Surroundings, Yielding,
};
use crate::math::{Matrix, Rotation, Twist, Vector, Wrench};

/// A body that is pushed along at more than this, in m/s, is taken to go on giving way.
const YIELDING: f64 = 1e-3;

impl World {
    pub(super) fn surroundings(
        &self,
        id: GripId,
        grip: &Grip,
        hand: &Hand,
    ) -> Option<Surroundings> {
        let (state, slot) = (&self.state, grip.body.0);
        let origin = self.end_of(grip).0.translation.vector;
        let mut supports = [None; MAX_SUPPORTS];
        let unlisted = self.list_supports(slot, &origin, &mut supports);
        let damper = state.damper(id.0).copied();
        let slip = hand.velocity - self.end_of(grip).1;
        let pull = self.pull_of(grip, hand) + damper.map(|it| it.wrench(&slip)).unwrap_or_default();
        let loads = (supports.iter().flatten()).fold(pull, |sum, it| sum + it.wrench());
        let operational_space = match state.joints.topology.is_link(slot) {
            true => Some(self.stepper.operational_spaces[id.0].as_ref()?),
            false => None,
        };
        let held = &state.bodies[slot];
        let screw = operational_space
            .filter(|it| it.guided)
            .map(|operational_space| {
                // A link's velocity is that of a chord from where its last step began.
                let Twist { linear, angular } = held.state.velocity;
                let linear =
                    Rotation::new(operational_space.turn - angular * (state.period / 2.0)) * linear;
                Twist { linear, angular }.at(&(origin - held.pivot()))
            });
        let dynamics = (held.role == Role::Inertial).then(|| {
            let mut acceleration = held.surge * state.period.recip();
            if screw.is_some() {
                let Twist { linear, angular } = held.state.velocity;
                acceleration.linear -= angular.cross(&linear);
            }
            let (inertia, attachments) = match operational_space {
                Some(operational_space) => {
                    (operational_space.inertia, operational_space.attachments)
                }
                None => (
                    inertia_about(held, &origin),
                    [None, state.other_hands(slot, id.0, &origin)],
                ),
            };
            Dynamics {
                inertia,
                acceleration: acceleration.at(&(origin - held.pivot())),
                attachments,
                hand: *hand,
                tick: self.period,
            }
        });
        Some(Surroundings {
            body: match operational_space {
                Some(operational_space) => self.mechanism_at(grip, &loads, operational_space),
                None => self.body_at(id, grip, &origin, (loads, unlisted)),
            },
            dynamics,
            screw,
            damper,
            tether: state.bodies[slot].stall.and_then(|it| it.tether),
            lone: self.lone(grip),
            supports,
            stops: operational_space.map_or([None; MAX_STOPS], |it| it.stops),
            period: state.period,
            skin: state.skin,
        })
    }

    fn lone(&self, grip: &Grip) -> Option<FreeBody> {
        let (state, slot) = (&self.state, grip.body.0);
        let body = &state.bodies[slot];
        let is_lone = body.role == Role::Inertial
            && body.held_by.is_power_of_two()
            && !state.joints.topology.is_link(slot);
        let own = &body.model.as_ref().filter(|_| is_lone)?.mass;
        let axes = grip.anchor.rotation.to_rotation_matrix().into_inner();
        let weight = state.gravity * (own.mass * (1.0 - grip.weight_compensation));
        Some(FreeBody {
            mass: MassProperties {
                mass: own.mass,
                centre: axes.tr_mul(&(own.centre - grip.anchor.translation.vector)),
                inertia: axes.tr_mul(&own.inertia) * axes,
            },
            load: Wrench {
                force: body.load.force + weight,
                ..body.load
            },
            touches: body.touches,
            belated: state.period > self.period,
        })
    }

    /// A held link, given the `loads` on it of the hand and the supports.
    fn mechanism_at(
        &self,
        grip: &Grip,
        loads: &Wrench,
        operational_space: &OperationalSpace,
    ) -> SolverBody {
        let (body, mut solver_body) = (
            &self.state.bodies[grip.body.0],
            operational_space.resistance,
        );
        let stops = operational_space.stops.iter().flatten();
        // Weight, acceleration, springs and motors are whatever balanced the other loads.
        solver_body.push(&-stops.fold(*loads, |sum, stop| sum + stop.direction * stop.force));
        if body.role != Role::Inertial {
            // They balanced where the link was going, not where it had to stop.
            solver_body.shift(&operational_space.unmade);
            solver_body.push(&Wrench {
                force: operational_space.unmade.linear * grip.gains.stiffness,
                torque: operational_space.unmade.angular * grip.gains.angular_stiffness,
            });
        }
        solver_body
    }

    /// A held body with no joint, given those `loads` and that of its `unlisted` contacts.
    fn body_at(
        &self,
        id: GripId,
        grip: &Grip,
        origin: &Vector,
        (loads, unlisted): (Wrench, Wrench),
    ) -> SolverBody {
        let (state, slot) = (&self.state, grip.body.0);
        let body = &state.bodies[slot];
        if body.role == Role::Inertial {
            let (mut solver_body, bracing) = (
                SolverBody::default(),
                Matrix::from_diagonal_element(body.bracing),
            );
            solver_body.attach(&Vector::zeros(), 0.0, &bracing, &Twist::default());
            // Weight and acceleration are whatever balanced the other loads during the tick.
            solver_body.push(&-loads);
            return solver_body;
        }
        let lever = body.pivot() - origin;
        let mut solver_body = own_resistance(state, slot, &lever, &Twist::default());
        solver_body.push(&(body.load.about(&(origin - body.pivot())) + unlisted));
        for (_, other, hand) in state.holds(slot).filter(|&(other, ..)| other != id.0) {
            let (anchor, velocity) = self.end_of(other);
            let (lever, damper_rest) = (
                anchor.translation.vector - origin,
                (hand.velocity - velocity) * state.period,
            );
            other.gains.attach(
                &mut solver_body,
                &lever,
                &Twist::between(&anchor, &hand.pose),
                &damper_rest,
                state.period,
            );
        }
        solver_body
    }

    /// Lists the most loaded of a body's contacts, then the nearest, and returns the load of the others.
    fn list_supports(
        &self,
        slot: usize,
        origin: &Vector,
        supports: &mut [Option<Support>],
    ) -> Wrench {
        let (state, mut unlisted) = (&self.state, Wrench::default());
        let mut offer = |mut support: Support| {
            if let Some(empty) = supports.iter_mut().find(|it| it.is_none()) {
                *empty = Some(support);
                return;
            }
            let worth = |support: &Support| (support.force.norm_squared(), -support.gap);
            for kept in supports.iter_mut().flatten() {
                if worth(kept) < worth(&support) {
                    std::mem::swap(kept, &mut support);
                }
            }
            unlisted = unlisted + support.wrench();
        };
        for (pair, manifold) in state.touching(slot).chain(self.stepper.speculative(slot)) {
            let sign = [1.0, -1.0][state.neighbours.pair(pair).side_of(slot)];
            let other_slot = state.neighbours.other(pair, slot);
            let other = &state.bodies[other_slot];
            let is_loose = other.role == Role::Inertial
                && other.moved_by == 0
                && other.turn.waited == 0
                && !state.joints.topology.is_link(other_slot);
            let rides = is_loose && state.touching(other_slot).nth(1).is_none();
            for contact in &manifold.contacts {
                let touch = state.touch(pair, contact);
                let at_contact = |twist: &Twist| twist.at(&(touch.point - other.pivot())).linear;
                let velocity =
                    at_contact(&other.state.velocity) * f64::from(other.turn.waited == 0);
                let gives = rides || -sign * touch.normal.dot(&velocity) > YIELDING;
                let yielding =
                    (other.model.as_ref().filter(|_| is_loose && gives)).map(|it| Yielding {
                        mass: it.mass.mass / manifold.contacts.len() as f64,
                        acceleration: at_contact(&other.surge) / state.period,
                    });
                let support = Support {
                    lever: touch.point - origin,
                    normal: touch.normal * sign,
                    gap: (contact.gap - manifold.gaps.rest).max(0.0),
                    friction: touch.friction,
                    force: contact.load.force * sign,
                    slip: contact.load.slip * sign,
                    sliding: contact.load.sliding,
                    velocity,
                    yielding,
                    spring: None,
                    preload: 0.0,
                    holding: contact.holding,
                };
                offer(support);
            }
        }
        for patch in state.patches.on(state.patch_target(slot)) {
            offer(state.patches.support(patch, &state.bodies[slot], origin));
        }
        unlisted
    }
}

/// A body's mass matrix, held as a stiffness.
fn inertia_about(body: &Body, origin: &Vector) -> SolverBody {
    let ((mass, inertia), mut matrix) = (body.inertia(), SolverBody::default());
    matrix.attach(&(body.pivot() - origin), mass, &inertia, &Twist::default());
    matrix
}
