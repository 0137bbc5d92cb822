//! One tick of one island: solve for the motion, sweep it, advance as far as is proven clear, and
//! repeat with the contacts that were met.

mod advance;
mod budget;
mod damping;
mod energy;
mod impact;
mod links;
mod member;
mod nudge;
mod operational_space;
mod reposition;
mod resting_gaps;
mod selection;
mod soft_contacts;
mod solve;
mod speculative;
mod stall;
mod step_size;

pub(super) use budget::Budget;
pub(super) use member::own_resistance;
pub(super) use operational_space::OperationalSpace;

use self::member::Member;
use self::speculative::Speculation;
use super::body::Role;
use super::joints::Posed;
use super::sleep::Awake;
use super::state::State;
use super::waypoints::Waypoints;
use super::{Drive, MAX_BODIES, MAX_GRIPS, MAX_JOINTS, PairWork, Profile};
use crate::collision::{InstructionSet, Sweeper, Work};
use crate::dynamics::{FIXED, MAX_SOLVER_BODIES, Problem};
use crate::math::Twist;

/// The most that a body turns in one sweep, in radians.
const MAX_TURN: f64 = 0.5;
/// In skins: the first pass takes any step longer than this, so that the slowest hand is followed,
const LEAST_FIRST_STEP: f64 = 1e-5;
/// and later passes any longer than this.
const LEAST_LATER_STEP: f64 = 0.05;

const _: () = assert!(MAX_BODIES <= MAX_SOLVER_BODIES);

const NOT_A_MEMBER: usize = usize::MAX;

/// How an island's tick ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Arrived,
    /// It ran out of passes.
    Exhausted,
    /// It has too many contacts, pairs or joints for the space, or for the work of one short sweep.
    Overflowed,
    NotFinite,
}

/// Preallocated space for stepping one island after another.
pub(super) struct Stepper {
    members: Vec<Member>,
    /// Each body's place among the members.
    places: Vec<usize>,
    /// The pairs that the members are in.
    pairs: Vec<usize>,
    /// The pair and the contact behind each row of the problem.
    sources: Vec<(usize, usize)>,
    /// The members' joints.
    joints: Vec<usize>,
    posed: Posed,
    /// Whether the members' goals are good enough to tell how their joints curve.
    curved: bool,
    /// For each grip that a hand has on a link.
    pub(super) operational_spaces: Vec<Option<OperationalSpace>>,
    /// For each held body that is about to hit something.
    pub(super) speculations: Vec<Speculation>,
    problem: Problem,
    sweeper: Sweeper,
    pub(super) pair_work: Vec<PairWork>,
    pub(super) profile: Profile,
    pub(super) waypoints: Waypoints,
}

/// An island during its tick.
struct Island<'a> {
    state: &'a mut State,
    space: &'a mut Stepper,
    work: Work,
    /// The share of the tick's motion that is still to be made.
    remaining: f64,
    /// The skin, or less while a pair is in a tight fit. Tolerances are shares of this.
    scale: f64,
}

impl Stepper {
    pub(super) fn new(instructions: InstructionSet) -> Self {
        let problem = Problem::new();
        Self {
            members: Vec::with_capacity(MAX_SOLVER_BODIES),
            places: vec![NOT_A_MEMBER; super::ids::MAX_SLOTS],
            pairs: Vec::with_capacity(super::broad::MAX_PAIRS),
            sources: Vec::with_capacity(problem.rows.capacity()),
            joints: Vec::with_capacity(MAX_JOINTS),
            posed: Posed::new(),
            curved: false,
            operational_spaces: vec![None; MAX_GRIPS],
            speculations: Vec::with_capacity(MAX_GRIPS),
            problem,
            sweeper: Sweeper::new(instructions),
            pair_work: Vec::with_capacity(MAX_BODIES),
            profile: Profile::default(),
            waypoints: Waypoints::new(),
        }
    }

    /// Advances an island by one period, and returns the work that this took.
    pub(super) fn step(
        &mut self,
        state: &mut State,
        bodies: &[Awake],
        budget: &Budget,
    ) -> (Ending, u64) {
        self.sweeper.forget();
        self.select(state, bodies);
        let mut solver_bodies = 0..;
        for member in &mut self.members {
            let touches = state.touching(member.slot).next().is_some();
            state.bodies[member.slot].touches += u64::from(touches);
            if member.role != Role::Driven {
                member.solver_body = solver_bodies.next().unwrap_or(FIXED);
            }
        }
        self.list_joints(state);
        let mut island = Island {
            scale: state.skin,
            state,
            space: self,
            work: Work::capped(u64::MAX),
            remaining: 1.0,
        };
        let energy = island.is_passive().then(|| island.energy());
        let ending = island.advance(budget).unwrap_or(Ending::Overflowed);
        island.finish(ending);
        island.finish_joints(ending);
        if let Some(energy) = energy.filter(|_| ending != Ending::NotFinite) {
            island.remove_gain(energy);
        }
        island.note_stalls(ending);
        let (used, by_stage) = (island.work.used, island.work.by_stage());
        for (sum, work) in self.profile.work.iter_mut().zip(by_stage) {
            *sum += work;
        }
        self.shed(
            state,
            bodies,
            ending == Ending::Overflowed,
            budget.load(used),
        );
        self.speculate(state, budget, used);
        for member in &self.members {
            self.places[member.slot] = NOT_A_MEMBER;
        }
        (ending, used)
    }

    /// Solves the last problem again, from no forces. It changes nothing in the world.
    pub(super) fn solve_cold(&mut self, skin: f64) -> Option<()> {
        self.problem
            .joint_rows
            .iter_mut()
            .for_each(|joint_row| joint_row.force = 0.0);
        self.problem.solve(skin, &mut Work::capped(u64::MAX))
    }

    /// Whether a pair has a body that moves in another island.
    fn is_foreign(&self, state: &State, pair: usize) -> bool {
        let foreign = |&slot: &usize| {
            let body = &state.bodies[slot];
            self.member(slot).is_none() && body.role != Role::Fixed && !body.turn.waits
        };
        state.neighbours.pair(pair).bodies.iter().any(foreign)
    }

    fn member(&self, slot: usize) -> Option<&Member> {
        self.members.get(self.places[slot])
    }
}

impl Island<'_> {
    /// `None` means that some capacity ran out.
    fn advance(&mut self, budget: &Budget) -> Option<Ending> {
        let skin = self.state.skin;
        let massless = self
            .space
            .members
            .iter()
            .any(|member| member.role == Role::Massless);
        // A massless tool that is up to date loses nothing by finishing its move a tick later.
        let can_wait =
            self.space.members.iter().all(|member| {
                member.role == Role::Massless && !self.state.bodies[member.slot].lagging
            });
        self.list_pairs();
        for &pair in &self.space.pairs {
            (self.state).hold_fit(pair, self.space.sweeper.instructions(), &mut self.work);
        }
        self.judge_slips();
        self.rebound()?;
        for pass in 0.. {
            let before = self.work.used;
            self.space.profile.passes = self.space.profile.passes.max(pass + 1);
            match pass {
                0 => self.solve_with_velocities()?,
                _ => self.solve(false)?,
            }
            if !self
                .space
                .members
                .iter()
                .all(|member| member.goal.is_finite())
            {
                return Some(Ending::NotFinite);
            }
            let share = self.trusted_share();
            self.reposition(share, pass == 0)?;
            self.repair_joints()?;
            let size = self.largest(|member| member.step);
            let least = [LEAST_FIRST_STEP, LEAST_LATER_STEP][pass.min(1)];
            if size < self.scale * least && share == 1.0 {
                if pass == 1 && self.remaining == 0.0 {
                    self.note_linear();
                }
                break;
            }

            let arrived = self.take_step(budget, pass, [size, share])?;

            // Springs are solved in a linear model, so a massless body may still improve.
            let may_improve = massless && budget.may_polish(pass, self.work.used);
            if arrived && (!may_improve || pass == 0 && self.stays_linear()) {
                break;
            }
            let waits = can_wait && budget.would_overrun(self.work.used, self.work.used - before);
            if waits || !budget.may_continue(pass, self.work.used) {
                let left = self.remaining > 0.0 && self.largest(|member| member.goal) > skin;
                return Some(if left {
                    Ending::Exhausted
                } else {
                    Ending::Arrived
                });
            }
        }
        Some(Ending::Arrived)
    }

    /// Whether the step stands for many periods of a hand on a body with mass.
    fn is_late(&self) -> bool {
        let mut holds = (self.space.members.iter()).flat_map(|it| self.state.holds(it.slot));
        holds.any(|(slot, ..)| self.state.departure(slot).is_some())
    }

    /// The first solve, which also gives the velocities.
    ///
    /// Over a late step a hand's mean velocity is not its last, and the damper would turn the
    /// difference into force. Velocities are then solved for apart, for hands that moved steadily.
    fn solve_with_velocities(&mut self) -> Option<()> {
        let late = self.is_late();
        if late {
            self.set_steady_hands(true);
        }
        self.solve_first()?;
        self.take_velocities();
        if late {
            self.set_steady_hands(false);
            self.solve_first()?;
        }
        Some(())
    }

    fn set_steady_hands(&mut self, steady: bool) {
        (self.space.members.iter_mut()).for_each(|member| member.steady_hands = steady);
    }

    fn largest(&self, of: impl Fn(&Member) -> Twist) -> f64 {
        let sizes = self
            .space
            .members
            .iter()
            .map(|member| self.state.bodies[member.slot].size_of(&of(member)));
        sizes.fold(0.0, f64::max)
    }

    /// Velocities come from the first solve alone. Later passes and repositioning only move
    /// bodies, so they add no speed; an impact that they meet is resolved by the next tick.
    fn take_velocities(&mut self) {
        for member in self
            .space
            .members
            .iter()
            .filter(|member| member.role == Role::Inertial)
        {
            let body = &mut self.state.bodies[member.slot];
            body.state.velocity = member.goal * self.state.period.recip();
            body.state.velocity.angular += member.spin_change;
            body.spin_change = member.spin_change;
        }
    }

    fn finish(&mut self, ending: Ending) {
        let (period, late) = (self.state.period, self.is_late());
        let progress = if ending == Ending::Arrived {
            1.0
        } else {
            1.0 - self.remaining
        };
        for member in &self.space.members {
            // Repair lifts one link as it lowers another, so only contact is paid for.
            let pays = !self.state.joints.topology.is_link(member.slot)
                || self.state.touching(member.slot).next().is_some();
            let body = &mut self.state.bodies[member.slot];
            body.lagging = ending != Ending::Arrived;
            body.state.velocity = match member.role {
                _ if ending == Ending::NotFinite => {
                    (body.state.pose, body.state.rolled_back, body.bracing) =
                        (member.start, true, 0.0);
                    (body.strain, body.spin_change) = Default::default();
                    Twist::default()
                }
                Role::Inertial => {
                    // An island that falls behind slows its clock, so that it gains no speed from
                    // a fall that it has not made.
                    let velocity =
                        member.start_velocity * (1.0 - progress) + body.state.velocity * progress;
                    let shifted = body.step_between(&member.start, &body.state.pose).linear
                        - body.state.velocity.linear * (period * progress);
                    let shifted = shifted * f64::from(pays && !late);
                    let Twist { linear, angular } =
                        member.after_landing((body, period), velocity, &shifted);
                    Twist {
                        linear,
                        angular: body.state.pose.rotation
                            * (member.start.rotation.inverse() * angular),
                    }
                }
                _ => member.moved * period.recip(),
            };
            body.surge = body.state.velocity - member.start_velocity;
            if let (Role::Driven, false, Drive::Target(_, seconds)) =
                (member.role, body.state.blocked, &mut body.drive)
            {
                *seconds -= period * progress;
                if *seconds < 1e-6 * period && ending == Ending::Arrived {
                    body.drive = Drive::default();
                }
            }
        }
        if ending == Ending::NotFinite {
            self.space
                .pairs
                .iter()
                .for_each(|&pair| self.state.neighbours.forget_contacts(pair));
        } else if self.remaining > 0.0 && self.remaining < 1.0 || ending != Ending::Arrived {
            self.follow_contacts(true);
        }
        self.count_contacts();
    }
}
