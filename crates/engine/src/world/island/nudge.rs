//! Nudges: swept, frictionless moves of a body or a mechanism that take no time and change no velocity.

use super::member::Member;
use super::{Island, NOT_A_MEMBER, Stepper};
use crate::collision::Work;
use crate::dynamics::SolverBody;
use crate::math::{Matrix, Twist, Vector};
use crate::world::BodyId;
use crate::world::joints::Aim;
use crate::world::state::State;

/// How much harder the nudged body is to hold back than one that yields is to move.
const INSISTENCE: f64 = 1e3;
/// How much dearer a turn is than the same travel in a line, so that a blocked body stays upright.
const UPRIGHTNESS: f64 = 25.0;
/// In skins.
const LEAST_ARM: f64 = 100.0;

impl Stepper {
    /// Takes bodies as much of their `steps` as their contacts and joints allow. Only the
    /// `yielding` give way, and the other links of them all.
    pub(in crate::world) fn nudge(
        &mut self,
        state: &mut State,
        steps: impl Iterator<Item = (BodyId, Twist)>,
        yielding: &[BodyId],
        work: &mut Work,
    ) {
        self.sweeper.forget();
        self.members.clear();
        self.problem.solver_bodies.clear();
        steps.for_each(|(id, step)| self.draw(state, id.0, step, INSISTENCE));
        (yielding.iter()).for_each(|id| self.draw(state, id.0, Twist::default(), 1.0));
        // Links form a ring, so each member brings in the next.
        let mut index = 0;
        while let Some(member) = self.members.get(index) {
            let next = state.joints.topology.next_link(member.slot);
            self.draw(state, next, Twist::default(), 1.0);
            index += 1;
        }
        self.list_joints(state);
        let mut island = Island {
            scale: state.skin,
            state,
            space: self,
            work: *work,
            remaining: 1.0,
        };
        island.slide();
        *work = island.work;
        for member in &self.members {
            self.places[member.slot] = NOT_A_MEMBER;
        }
        (self.joints.iter()).for_each(|&slot| state.joints.follow(slot, &state.bodies));
    }

    /// Makes a body a member, unless it is one, and draws it along `step` by a spring.
    fn draw(&mut self, state: &State, slot: usize, step: Twist, weight: f64) {
        if self.places[slot] != NOT_A_MEMBER {
            return;
        }
        let mut member = Member::new(state, slot);
        (member.solver_body, member.goal) = (self.members.len(), Twist::default());
        self.places[slot] = member.solver_body;
        self.members.push(member);
        // A robot's link may have no shape.
        let arm = state.bodies[slot].arm.max(LEAST_ARM * state.skin);
        let turning = Matrix::from_diagonal_element(weight * UPRIGHTNESS * arm * arm);
        let mut solver_body = SolverBody::default();
        solver_body.attach(&Vector::zeros(), weight, &turning, &step);
        self.problem.solver_bodies.push(solver_body);
    }
}

impl Island<'_> {
    /// `None` means that work or space ran out, and that nothing has moved.
    fn slide(&mut self) -> Option<()> {
        self.list_pairs();
        self.list_rows(false)?;
        self.pose_joints(Aim::Repair(1.0))?;
        let problem = &mut self.space.problem;
        for row in &mut problem.rows {
            row.remove_friction();
        }
        problem.solve(self.scale, &mut self.work)?;
        for member in &mut self.space.members {
            member.step = Some(problem.solver_bodies[member.solver_body].motion())
                .filter(Twist::is_finite)?;
        }
        self.repair_joints()?;
        let swept = self.sweep()?;
        // A sweep ends inside the resting gap, and the push back out of that would be felt.
        let stopped = swept.met && swept.reach < 1.0;
        let short = self.state.skin / self.largest(|member| member.step);
        let reach = if stopped {
            swept.reach - short
        } else {
            swept.reach
        };
        self.travel(reach.max(0.0), 0.0, true);
        Some(())
    }
}
