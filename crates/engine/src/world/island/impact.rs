//! Restitution, by Poisson's rule: all contacts are first stopped together, and then those that
//! struck give back a share of what they took. Unlike prescribed speeds of rebound, these
//! impulses can never contradict each other.

use super::Island;
use super::member::Member;
use crate::dynamics::{Problem, SolverBody};
use crate::math::Twist;
use crate::world::body::{Role, coasting};
use crate::world::joints::Aim;

/// Slower approaches than this, in m/s, plus three ticks of free fall, come to rest.
const RESTING_SPEED: f64 = 0.005;
/// Friction or unequal restitutions can make a rebound add energy. It is then tried weaker.
const STRENGTHS: [f64; 4] = [1.0, 0.8, 0.5, 0.0];

impl Island<'_> {
    /// The restitution of a row's pair, if the row is about to be struck.
    fn strike(&self, row: usize) -> Option<f64> {
        let state = &*self.state;
        let (pair, index) = self.space.sources[row];
        let [first, second] = state
            .neighbours
            .pair(pair)
            .bodies
            .map(|slot| state.bodies[slot].material.restitution);
        let manifold = state.neighbours.manifold(pair)?;
        let approach = -self.space.problem.rows[row]
            .normal
            .dot(&self.relative(row, |member| member.goal));
        let resting = (RESTING_SPEED + 3.0 * state.gravity.norm() * state.period) * state.period;
        (approach > resting.max(manifold.contacts[index].gap - manifold.gaps.rest))
            .then_some(first.min(second))
    }

    /// Changes the velocities of bodies that bounce at the start of this tick.
    pub(super) fn rebound(&mut self) -> Option<()> {
        let elastic = |&pair: &usize| {
            let bodies = self.state.neighbours.pair(pair).bodies;
            self.state.neighbours.manifold(pair).is_some()
                && bodies
                    .iter()
                    .all(|&slot| self.state.bodies[slot].material.restitution > 0.0)
        };
        if !self.space.pairs.iter().any(elastic) {
            return Some(());
        }
        self.list_rows(true)?;
        if !(0..self.space.sources.len())
            .any(|row| self.strike(row).is_some_and(|share| share > 0.0))
        {
            return Some(());
        }
        self.project_velocities()?;
        for strength in STRENGTHS {
            if self.collide(strength)? <= 0.0 {
                self.take_rebound();
                break;
            }
        }
        Some(())
    }

    fn take_rebound(&mut self) {
        for member in (self.space.members.iter_mut()).filter(|it| it.role == Role::Inertial) {
            let mut step = self.space.problem.solver_bodies[member.solver_body].motion();
            step.linear -= member.half_fall(self.state);
            member.start_velocity = step * self.state.period.recip();
            self.state.bodies[member.slot].state.velocity = member.start_velocity;
            member.predict(self.state);
        }
    }

    /// Sets each member's `step` to its motion just before the impact, half a tick after the
    /// middle of its last step.
    ///
    /// A link's velocity is that of its last step, a chord. The part of it that would open a joint
    /// is left out, or the joint's impulse would do work on it.
    fn project_velocities(&mut self) -> Option<()> {
        for member in &mut self.space.members {
            let fall = member.half_fall(self.state);
            let body = &mut self.state.bodies[member.slot];
            member.step = coasting(body, self.state.period);
            member.step.linear += fall;
            // The inertia that steadies a loaded link is not real, and must give no energy back.
            body.strain *= f64::from(member.role != Role::Inertial);
        }
        if !self.space.joints.is_empty() {
            self.pose_impact()?;
            self.space.problem.rows.clear();
            self.space.problem.solve(self.scale, &mut self.work)?;
            for member in &mut self.space.members {
                member.step = solved(&self.space.problem, member);
            }
        }
        Some(())
    }

    /// Poses a change of velocity from the members' steps.
    fn pose_impact(&mut self) -> Option<()> {
        self.pose_problem(true)?;
        self.pose_joints(Aim::Impact)?;
        for member in &self.space.members {
            if let Some(solver_body) = self.space.problem.solver_bodies.get_mut(member.solver_body)
            {
                solver_body.relax();
                solver_body.shift(&member.step);
            }
        }
        Some(())
    }

    /// Solves both halves of the impact, and returns the energy that it adds beyond rounding.
    fn collide(&mut self, strength: f64) -> Option<f64> {
        self.pose_impact()?;
        for index in 0..self.space.sources.len() {
            let struck = self.strike(index).is_some();
            let given = self.relative(index, |member| {
                member.goal * f64::from(member.role == Role::Driven)
            });
            let row = &mut self.space.problem.rows[index];
            row.force.fill(0.0);
            if struck {
                row.gap = row.normal.dot(&given);
            }
        }
        let absorbed = self.solve_for_work()?;

        for solver_body in &mut self.space.problem.solver_bodies {
            let stopped = solver_body.motion();
            solver_body.relax();
            solver_body.shift(&stopped);
        }
        for index in 0..self.space.sources.len() {
            let share = strength * self.strike(index).unwrap_or(0.0);
            let row = &mut self.space.problem.rows[index];
            row.preload = share * row.normal.dot(&row.force);
            row.force = row.normal * row.preload;
        }
        Some(absorbed * (1.0 + 1e-4) + self.solve_for_work()?)
    }

    /// Solves half of an impact, and returns the kinetic energy that it adds, less the work of
    /// kinematic bodies.
    ///
    /// By Carnot's theorem, that is the work of the impulses on the final motion, less the energy
    /// of the change in motion. Joints and their limits add nothing to the first term.
    fn solve_for_work(&mut self) -> Option<f64> {
        self.space.problem.solve(self.scale, &mut self.work)?;
        let problem = &self.space.problem;
        let rows = problem.rows.iter().enumerate();
        let work = rows.map(|(index, row)| {
            (row.force).dot(&self.relative(index, |member| solved(problem, member)))
        });
        Some(
            work.sum::<f64>()
                - problem
                    .solver_bodies
                    .iter()
                    .map(SolverBody::cost)
                    .sum::<f64>(),
        )
    }
}

/// A member's motion in the last solve, or its given one.
fn solved(problem: &Problem, member: &Member) -> Twist {
    (problem.solver_bodies.get(member.solver_body)).map_or(member.goal, SolverBody::motion)
}
