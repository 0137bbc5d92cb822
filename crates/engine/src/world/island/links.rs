//! An island's joints: puts them in the solver's problem, and repairs their drift.
//!
//! The method is SHAKE, whose positions are RATTLE's: joint forces act along their directions at
//! the start of the tick, and are sized to close the joints at its end.

use super::{Ending, Island, MAX_TURN, Member, Stepper};
use crate::math::Twist;
use crate::world::BodyId;
use crate::world::body::Role;
use crate::world::joints::{Aim, End, Stepping};
use crate::world::state::State;

/// In skins: a step is solved again while its guess could have left a joint open by more than this.
const TRACED: f64 = 1e-3;
const MAX_TRACINGS: usize = 8;
/// In skins: a step closes a narrower gap than this by itself. Wider ones are repaired,
const OPEN: f64 = 0.02;
/// by at most this much in a pass.
const MOST_REPAIR: f64 = 100.0;
const MAX_REPAIRS: usize = 3;
/// A motor with no limit stalls at the force that gives its island this many m/s², or if more,
const STALL_ACCELERATION: f64 = 1e5;
/// at this many newtons.
const STALL_FORCE: f64 = 1e4;

/// A body as its joints see it, if the members move as `step` says.
fn end(state: &State, member: Option<&Member>, id: BodyId, step: impl Fn(&Member) -> Twist) -> End {
    let fixed = End::fixed(&state.bodies[id.0], member.map(step).unwrap_or_default());
    member.map_or(fixed, |it| End {
        solver_body: it.solver_body,
        ..fixed
    })
}

impl Stepper {
    /// Lists the members' joints, as their tick begins.
    pub(super) fn list_joints(&mut self, state: &mut State) {
        self.joints.clear();
        self.curved = false;
        for member in &self.members {
            self.joints.extend(state.joints.owned_by(member.slot));
        }
        self.joints
            .iter()
            .for_each(|&slot| state.joints.begin(slot));
    }
}

impl Island<'_> {
    /// Puts the joints into the problem: for a step or an impact, about the members' goals, and
    /// for a repair, at the end of their steps.
    pub(super) fn pose_joints(&mut self, aim: Aim) -> Option<()> {
        let (state, space) = (&*self.state, &mut *self.space);
        space.posed.clear(&mut space.problem);
        let end = |id: BodyId| {
            let member = space.members.get(space.places[id.0]);
            match aim {
                Aim::Repair(_) => end(state, member, id, |it| it.step).arrived(),
                _ => end(state, member, id, |it| it.goal),
            }
        };
        for &slot in &space.joints {
            let mut aim = aim;
            if let Aim::Step(stepping) = &mut aim {
                let owner = state.joints.topology.owner(state.joints.get(slot)?)?;
                stepping.massless = state.bodies[owner].role == Role::Massless;
            }
            state
                .joints
                .pose(slot, &aim, &end, (&mut space.problem, &mut space.posed))?;
        }
        Some(())
    }

    pub(super) fn stepping(&self) -> Stepping {
        let solved = self
            .space
            .members
            .iter()
            .filter(|it| it.role != Role::Driven);
        let models = solved.filter_map(|it| self.state.bodies[it.slot].model.as_ref());
        let mass: f64 = models.map(|model| model.mass.mass).sum();
        Stepping {
            period: self.state.period,
            curved: self.space.curved,
            massless: false,
            late: self.is_late(),
            closing: OPEN * self.state.skin,
            stall: STALL_FORCE.max(STALL_ACCELERATION * mass),
        }
    }

    /// The tick's first solve. The curve of a joint depends on the answer, so it starts from a
    /// guess, which is nearly always good enough.
    pub(super) fn solve_first(&mut self) -> Option<()> {
        let swings = |state: &State, it: &Member| {
            it.role == Role::Inertial && state.joints.topology.is_link(it.slot)
        };
        if !self.space.members.iter().any(|it| swings(self.state, it)) {
            return self.solve(true);
        }
        for member in self
            .space
            .members
            .iter_mut()
            .filter(|it| swings(self.state, it))
        {
            member.foresee(self.state);
        }
        let (skin, mut last) = (self.state.skin, f64::INFINITY);
        for _ in 0..MAX_TRACINGS {
            if self.largest_turn() > MAX_TURN {
                break;
            }
            for member in &mut self.space.members {
                member.step = member.goal;
                if swings(self.state, member) {
                    member.steer(self.state);
                }
            }
            self.space.curved = true;
            self.solve(true)?;
            let doubt = self.largest(|it| it.goal - it.step) * self.largest_turn();
            if doubt < TRACED * skin || doubt > last && doubt < OPEN * skin {
                return Some(());
            }
            if doubt > last {
                break;
            }
            last = doubt;
        }
        if last < OPEN * skin {
            return Some(());
        }
        // Too violent to trace. Straight steps and a repair can only lose energy.
        self.space.curved = false;
        for member in self
            .space
            .members
            .iter_mut()
            .filter(|it| swings(self.state, it))
        {
            member.predict(self.state);
        }
        self.solve(true)
    }

    /// Of any link's goal.
    fn largest_turn(&self) -> f64 {
        let members = self.space.members.iter();
        let links = members.filter(|it| self.state.joints.topology.is_link(it.slot));
        links.map(|it| it.goal.angular.norm()).fold(0.0, f64::max)
    }

    /// Adds to the members' steps the least displacement that leaves every joint whole. It is
    /// swept with them, and changes no velocity.
    pub(super) fn repair_joints(&mut self) -> Option<()> {
        for _ in 0..MAX_REPAIRS {
            let (state, space) = (&*self.state, &*self.space);
            let end = |id: BodyId| end(state, space.member(id.0), id, |it| it.step).arrived();
            let gaps = space
                .joints
                .iter()
                .map(|&slot| state.joints.gap(slot, &end));
            let widest = gaps.fold(0.0, f64::max) / state.skin;
            self.work.add(20 * space.joints.len() as u64);
            if widest <= OPEN {
                break;
            }
            let share = (MOST_REPAIR / widest).min(1.0);
            self.hold_gaps()?;
            self.displace(share, 1.0)?;
            let motions = || {
                self.space
                    .problem
                    .solver_bodies
                    .iter()
                    .map(|it| it.motion())
            };
            // A contact that is in the way wins, and the joint stays open.
            if !(self.gaps_are_kept() && motions().all(|it| it.is_finite())) {
                break;
            }
            let turn = motions().map(|it| it.angular.norm()).fold(0.0, f64::max);
            self.add_displacement((0.1 * MAX_TURN / turn).min(1.0));
            if share < 1.0 {
                break;
            }
        }
        Some(())
    }

    pub(super) fn finish_joints(&mut self, ending: Ending) {
        let State { joints, bodies, .. } = &mut *self.state;
        for &slot in &self.space.joints {
            if ending == Ending::NotFinite {
                joints.forget_loads(slot);
                joints.roll_back(slot, bodies);
            } else {
                joints.follow(slot, bodies);
            }
        }
        if !self.space.joints.is_empty() {
            self.condense();
        }
    }
}
