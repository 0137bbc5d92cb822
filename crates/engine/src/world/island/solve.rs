//! Builds the solver's problem from an island's bodies and contacts, and reads its solution back.

use super::Island;
use crate::collision::Stage;
use crate::dynamics::{ContactConstraint, FIXED};
use crate::math::{Twist, Vector};
use crate::world::BodyId;
use crate::world::body::Role;
use crate::world::joints::Aim;

/// A kinematic body is crushing something when it bears this many times the force that it would
/// take to move everything in its island.
const CRUSH: f64 = 100.0;
/// In skins: a slip of less than this in a tick is the solver's error.
const LEAST_SLIP: f64 = 5e-3;

impl Island<'_> {
    /// Lists each pair that a member is in, once.
    pub(super) fn list_pairs(&mut self) {
        let (space, neighbours) = (&mut *self.space, &self.state.neighbours);
        space.pairs.clear();
        for (place, member) in space.members.iter().enumerate() {
            let ours = |&pair: &usize| space.places[neighbours.other(pair, member.slot)] > place;
            space
                .pairs
                .extend(neighbours.pairs_of(member.slot).filter(ours));
        }
    }

    /// Starts the tick's count of each contact's slip, having judged the last tick's.
    ///
    /// Friction is kinetic only after a real slip: a contact can be at its limit and yet not move.
    /// One that turned back has passed through rest, and has static friction while that slows it.
    pub(super) fn judge_slips(&mut self) {
        let least = LEAST_SLIP * self.state.skin;
        for &pair in &self.space.pairs {
            let axes = self.state.bodies[self.state.neighbours.pair(pair).bodies[1]]
                .state
                .pose
                .rotation;
            let Some(manifold) = self.state.neighbours.manifold_mut(pair) else {
                continue;
            };
            let forgets = manifold.wedging.take_try();
            for contact in &mut manifold.contacts {
                let (normal, load) = (axes * contact.normal, &mut contact.load);
                let slip = std::mem::take(&mut load.slip);
                let slip = slip - normal * normal.dot(&slip);
                // A contact that was made at the very end of the tick has had no time to slip.
                if slip != Vector::zeros() || load.force != Vector::zeros() {
                    let slides = load.sliding && slip.norm() > least;
                    let stopping = !load.loose && slip.norm() < 0.999 * load.slid.norm();
                    load.loose = slides && slip.dot(&load.slid) >= 0.0 && !stopping;
                    load.slid = if slides { slip } else { Vector::zeros() };
                }
                if forgets {
                    load.force = Vector::zeros();
                }
            }
        }
    }

    /// Makes a row of each contact, as if only the solver's bodies moved.
    ///
    /// A body of another island stands still for this one, but must not be mistaken for a wall
    /// when `velocities` are being decided. The two islands are joined at the next tick.
    pub(super) fn list_rows(&mut self, velocities: bool) -> Option<()> {
        let (state, space) = (&*self.state, &mut *self.space);
        space.problem.rows.clear();
        space.posed.clear(&mut space.problem);
        space.sources.clear();
        self.scale = state.skin;
        for &pair in &space.pairs {
            let Some(manifold) = state.neighbours.manifold(pair) else {
                continue;
            };
            let bodies = state.neighbours.pair(pair).bodies;
            let members = bodies.map(|slot| space.members.get(space.places[slot]));
            if velocities && space.is_foreign(state, pair) {
                continue;
            }
            self.scale = self.scale.min(manifold.gaps.scale());
            let pivots = bodies.map(|slot| state.bodies[slot].pivot());
            for (index, contact) in manifold.contacts.iter().enumerate() {
                let touch = state.touch(pair, contact);
                space.problem.add_row(ContactConstraint {
                    solver_bodies: members
                        .map(|member| member.map_or(FIXED, |member| member.solver_body)),
                    levers: pivots.map(|pivot| touch.point - pivot),
                    normal: touch.normal,
                    // Pushing apart is left to repositioning, so that it cannot load the friction.
                    gap: (contact.gap - manifold.gaps.rest).max(0.0),
                    slip: contact.load.slip,
                    friction: touch.friction,
                    holding: contact.holding,
                    force: contact.load.force,
                    sliding: contact.load.sliding,
                    ..ContactConstraint::default()
                })?;
                space.sources.push((pair, index));
            }
        }
        self.work.add(5 * self.space.sources.len() as u64);
        Some(())
    }

    /// The relative displacement at a row if each member moved as `of` says.
    pub(super) fn relative(&self, row: usize, of: impl Fn(&super::Member) -> Twist) -> Vector {
        let bodies = self.state.neighbours.pair(self.space.sources[row].0).bodies;
        let at = |side: usize| match self.space.member(bodies[side]) {
            Some(member) => {
                of(member)
                    .at(&self.space.problem.rows[row].levers[side])
                    .linear
            }
            None => Vector::zeros(),
        };
        at(0) - at(1)
    }

    /// Lists the solver's bodies and rows for the rest of the tick, with kinematic motion in the
    /// rows.
    pub(super) fn pose_problem(&mut self, velocities: bool) -> Option<()> {
        let solved = self
            .space
            .members
            .iter()
            .filter(|member| member.solver_body != FIXED);
        self.space.problem.solver_bodies.clear();
        self.space
            .problem
            .solver_bodies
            .extend(solved.map(|member| member.solver_body(self.state)));
        self.work.add(30 * self.space.members.len() as u64);
        self.list_rows(velocities)?;
        if self.space.problem.solver_bodies.len() < self.space.members.len() {
            for index in 0..self.space.sources.len() {
                let given = self.relative(index, |member| {
                    member.goal * f64::from(member.solver_body == FIXED)
                });
                let curve = self.curve(index);
                let row = &mut self.space.problem.rows[index];
                row.gap += row.normal.dot(&given);
                row.slip += given + curve;
            }
        }
        Some(())
    }

    /// How a turning kinematic body's chord differs from its tangent, under the body that it
    /// carries. Following the tangent, a part would creep off a turntable.
    fn curve(&self, row: usize) -> Vector {
        let bodies = self.state.neighbours.pair(self.space.sources[row].0).bodies;
        let levers = &self.space.problem.rows[row].levers;
        let turns = bodies
            .iter()
            .filter_map(|&slot| self.space.member(slot))
            .filter(|member| member.role == Role::Driven);
        turns
            .map(|member| {
                member
                    .goal
                    .angular
                    .cross(&member.goal.angular.cross(&(levers[0] - levers[1])))
                    / 2.0
            })
            .sum()
    }

    /// Finds every member's goal, and every contact's force.
    pub(super) fn solve(&mut self, velocities: bool) -> Option<()> {
        self.work.enter(Stage::Solver);
        self.stop_at_backstops();
        loop {
            self.pose_problem(velocities)?;
            self.pose_patches()?;
            if !self.space.joints.is_empty() {
                self.work.add(40 * self.space.joints.len() as u64);
                self.pose_joints(Aim::Step(self.stepping()))?;
            }
            self.space.problem.solve(self.scale, &mut self.work)?;
            // Each round stops at least one more kinematic body, so this ends.
            if !self.stop_crushing() {
                break;
            }
        }
        let (state, space) = (&mut *self.state, &mut *self.space);
        for member in &mut space.members {
            if let Some(solver_body) = space.problem.solver_bodies.get(member.solver_body) {
                member.goal = solver_body.motion();
            }
            let body = &mut state.bodies[member.slot];
            (body.bracing, body.strain) = (0.0, 0.0);
        }
        space
            .posed
            .keep(&space.problem, &mut state.joints, &mut state.bodies);
        for (row, &(pair, index)) in space.problem.rows.iter().zip(&space.sources) {
            if let Some(manifold) = state.neighbours.manifold_mut(pair) {
                let load = &mut manifold.contacts[index].load;
                (load.force, load.sliding) = (row.force, row.sliding);
            }
            for (slot, lever) in state
                .neighbours
                .pair(pair)
                .bodies
                .into_iter()
                .zip(&row.levers)
            {
                let body = &state.bodies[slot];
                if (body.held_by != 0 || body.role == Role::Massless)
                    && space.member(slot).is_some()
                {
                    state.bodies[slot].bracing += row.force.norm() * lever.norm();
                }
            }
        }
        self.keep_patches();
        let (state, space) = (&mut *self.state, &*self.space);
        for member in space
            .members
            .iter()
            .filter(|member| member.solver_body != FIXED)
        {
            let (body, pull) = (
                &state.bodies[member.slot],
                space.problem.solver_bodies[member.solver_body].pull(),
            );
            if body.bracing + body.strain > 0.0 && member.role == Role::Massless {
                let levers = state
                    .holds(member.slot)
                    .map(|(_, grip, _)| (grip.anchor.translation.vector - body.centre).norm());
                state.bodies[member.slot].bracing += pull.force.norm() * levers.fold(0.0, f64::max);
            }
        }
        Some(())
    }

    /// Stops each kinematic body that is driving into something that cannot give way.
    fn stop_crushing(&mut self) -> bool {
        let mut stopped = false;
        for place in 0..self.space.members.len() {
            let member = &self.space.members[place];
            if member.role == Role::Driven
                && member.goal != Twist::default()
                && self.is_crushing(member)
            {
                // A body of another island may yet give way, once the two are joined.
                self.state.bodies[member.slot].state.blocked = !self
                    .space
                    .sources
                    .iter()
                    .any(|source| self.space.is_foreign(self.state, source.0));
                self.space.members[place].goal = Twist::default();
                stopped = true;
            }
        }
        stopped
    }

    fn is_crushing(&self, driven: &super::Member) -> bool {
        let (state, space) = (&*self.state, &*self.space);
        let stride = self.largest(|member| member.goal);
        let needed = space.members.iter().filter_map(|member| {
            let solver_body = space.problem.solver_bodies.get(member.solver_body)?;
            let pull = solver_body.pull();
            Some(
                pull.force.norm()
                    + pull.torque.norm() / state.bodies[member.slot].arm
                    + solver_body.linear_stiffness() * stride,
            )
        });
        let pushing = space
            .posed
            .force_on(BodyId(driven.slot), &state.joints, &space.problem);
        let holding = space.problem.rows.iter().map(|row| row.holding);
        let mut allowed = CRUSH * needed.chain(holding).sum::<f64>() - pushing;
        allowed < 0.0
            || (space.problem.rows.iter().zip(&space.sources))
                .filter(|(_, source)| {
                    state
                        .neighbours
                        .pair(source.0)
                        .bodies
                        .contains(&driven.slot)
                })
                .any(|(row, _)| match row.solver_bodies {
                    [FIXED, FIXED] => row.gap < -1e-3 * state.skin.min(stride),
                    _ => {
                        allowed -= row.force.norm();
                        allowed < 0.0
                    }
                })
    }

    pub(super) fn count_contacts(&mut self) {
        for member in &self.space.members {
            let contacts = self
                .state
                .touching(member.slot)
                .flat_map(|(_, manifold)| &manifold.contacts);
            self.state.bodies[member.slot].state.contacts =
                contacts.filter(|contact| contact.is_loaded()).count() as u32
                    + self
                        .state
                        .patches
                        .loaded(self.state.patch_target(member.slot));
        }
    }
}
