//! Reduces a mechanism to its operational-space model at each grip, for use between ticks.

use super::{Island, Member, Stepper};
use crate::dynamics::{FIXED, SolverBody};
use crate::haptics::{Attachment, MAX_STOPS, Stop};
use crate::math::{Twist, Vector, Wrench, place};
use crate::world::Grip;
use crate::world::body::Role;
use crate::world::ids::grip_slots;
use crate::world::joints::Aim;
use crate::world::state::State;

/// A stop that the grip's motion affects by less than this share is left out.
const UNFELT: f64 = 1e-3;

/// A mechanism's operational-space model, about the grip's origin.
#[derive(Clone, Copy)]
pub(in crate::world) struct OperationalSpace {
    /// For a mechanism with mass, only what is not in `inertia` or `attachments`.
    pub(in crate::world) resistance: SolverBody,
    /// As [`Dynamics`](crate::haptics::Dynamics) has them.
    pub(in crate::world) inertia: SolverBody,
    pub(in crate::world) attachments: [Option<Attachment>; 2],
    /// Whether joints block some direction.
    pub(in crate::world) guided: bool,
    /// How far the link turned in the tick.
    pub(in crate::world) turn: Vector,
    /// The joints' limits and the other links' contacts: the most loaded, then the nearest.
    pub(in crate::world) stops: [Option<Stop>; MAX_STOPS],
    /// The motion that the tick solved for and did not make.
    pub(in crate::world) unmade: Twist,
}

impl OperationalSpace {
    /// Takes inertia, springs and dampers out of the resistance, since each scales with the length
    /// of a step in its own way. The problem must have just been condensed on the grip in `slot`.
    fn separate(&mut self, state: &State, space: &Stepper, slot: usize, late: bool) {
        let (problem, period) = (&space.problem, state.period);
        let solved = || space.members.iter().filter(|it| it.solver_body != FIXED);
        self.inertia =
            problem.condensed_inertia(solved().map(|it| state.bodies[it.slot].inertia()));
        self.resistance.add(&self.inertia, -period.powi(-2));

        let [joints, hands] = &mut self.attachments;
        for (row, stiffness, damping) in space.posed.springs(&state.joints) {
            let direction = problem.equivalent_of(&problem.joint_rows[row]);
            let joints = joints.get_or_insert_default();
            joints.springs.stiffen(&direction, stiffness);
            joints.dampers.stiffen(&direction, damping);
        }
        for member in solved().filter(|it| state.bodies[it.slot].moved_by >> slot & 1 == 1) {
            let body = &state.bodies[member.slot];
            if body.held_by & !(1 << slot) != 0
                && let Some(own) = state.other_hands(member.slot, slot, &body.pivot())
            {
                let hands = hands.get_or_insert_default();
                (hands.springs).add(&problem.condensed(member.solver_body, &own.springs), 1.0);
                (hands.dampers).add(&problem.condensed(member.solver_body, &own.dampers), 1.0);
                hands.correlation = own.correlation;
            }
        }
        // Newmark's mean puts a quarter of a joint's spring into a step that is on time.
        let shares = [if late { 1.0 } else { 0.25 }, 1.0];
        for (attachment, share) in self.attachments.iter().zip(shares) {
            if let Some(attachment) = attachment {
                self.resistance
                    .add(&attachment.springs.scaled(1.0, 0.0), -share);
                self.resistance.add(&attachment.dampers, -period.recip());
            }
        }
    }

    fn offer(&mut self, direction: Wrench, gap: f64, force: f64, arm: f64) {
        let size = direction.force.norm() + direction.torque.norm() / arm;
        let mut stop = (size > UNFELT).then(|| Stop {
            direction: direction * size.recip(),
            gap: gap.max(0.0) / size,
            force: force.max(0.0) * size,
        });
        let worth = |stop: &Option<Stop>| stop.map(|it| (it.force, -it.gap));
        for kept in &mut self.stops {
            if worth(kept) < worth(&stop) {
                std::mem::swap(kept, &mut stop);
            }
        }
    }
}

impl Island<'_> {
    pub(super) fn condense(&mut self) {
        self.space.curved = false;
        for place in 0..self.space.members.len() {
            let member = self.space.members[place];
            if !self.state.joints.topology.is_link(member.slot) {
                continue;
            }
            for slot in grip_slots(self.state.bodies[member.slot].held_by) {
                if let Some(grip) = self.state.grips[slot] {
                    self.update_damper(&member, slot, &grip);
                    self.space.operational_spaces[slot] =
                        self.operational_space(&member, slot, &grip);
                }
            }
        }
    }

    fn operational_space(
        &mut self,
        held: &Member,
        slot: usize,
        grip: &Grip,
    ) -> Option<OperationalSpace> {
        let solved = self
            .space
            .members
            .iter()
            .filter(|it| it.solver_body != FIXED);
        let solver_bodies = solved.map(|it| it.solver_body_without(self.state, 1 << slot));
        self.space.problem.solver_bodies.clear();
        self.space.problem.solver_bodies.extend(solver_bodies);
        self.space.problem.rows.clear();
        let stepping = self.stepping();
        self.pose_joints(Aim::Step(stepping))?;

        let (state, space) = (&*self.state, &mut *self.space);
        let body = &state.bodies[held.slot];
        let lever = place(&body.state.pose, &grip.anchor.translation.vector) - body.pivot();
        let probe = grip.gains.stiffness + grip.gains.angular_stiffness / (body.arm * body.arm);
        let point = (held.solver_body, &lever);
        let (resistance, guided) = space
            .problem
            .condense(point, (probe, body.arm), state.skin)?;
        let mut operational_space = OperationalSpace {
            resistance,
            inertia: SolverBody::default(),
            attachments: [None; 2],
            guided,
            turn: held.moved.angular,
            stops: [None; MAX_STOPS],
            unmade: held.goal.at(&lever),
        };
        if held.role == Role::Inertial {
            operational_space.separate(state, space, slot, stepping.late);
        }
        for limit in space
            .posed
            .limits()
            .map(|joint_row| &space.problem.joint_rows[joint_row])
        {
            let (direction, [low, high]) = (space.problem.equivalent_of(limit), limit.span());
            operational_space.offer(direction, -low, limit.force, body.arm);
            operational_space.offer(-direction, high, -limit.force, body.arm);
        }
        for &pair in &space.pairs {
            let bodies = state.neighbours.pair(pair).bodies;
            let manifold = state
                .neighbours
                .manifold(pair)
                .filter(|_| !bodies.contains(&held.slot));
            for (contact, gaps) in manifold
                .iter()
                .flat_map(|it| it.contacts.iter().zip(std::iter::repeat(&it.gaps)))
            {
                let touch = state.touch(pair, contact);
                let [first, second] = bodies.map(|slot| {
                    let push = Wrench {
                        force: touch.normal,
                        torque: Vector::zeros(),
                    };
                    let push = push.about(&(state.bodies[slot].pivot() - touch.point));
                    space
                        .problem
                        .equivalent(space.member(slot).map_or(FIXED, |it| it.solver_body), &push)
                });
                let force = touch.normal.dot(&contact.load.force);
                operational_space.offer(first - second, contact.gap - gaps.rest, force, body.arm);
            }
        }
        Some(operational_space)
    }
}
