//! The constraint on one joint axis: a loop closure, gear, limit, friction, motor or spring.
//!
//! All but the spring are solved as contacts are, by an augmented Lagrangian. So redundant
//! constraints, such as those of a planar linkage, simply share their load.

use arrayvec::ArrayVec;

use super::contact_constraint::{Precision, SQUASH, STIFFEST};
use super::solver_body::join;
use super::{FIXED, Six, SolverBody};
use crate::math::Wrench;

/// The penalty spring is at least this many times as stiff as its mechanism.
const STIFFER: f64 = 3000.0;

/// Keeps a weighted sum of motions, which must be a length, within a span.
#[derive(Clone, Debug, Default)]
pub struct JointConstraint {
    /// Each body, with the wrench that a unit of the constraint's force puts on it.
    pub(super) ends: ArrayVec<(usize, Six), 4>,
    span: [f64; 2],
    /// The most force, either way.
    strength: f64,
    /// Set for a physical spring, which gives `force` at the span.
    spring: Option<f64>,
    /// The solver's first guess, and its answer.
    pub force: f64,
    state: State,
}

#[derive(Clone, Copy, Debug, Default)]
struct State {
    bodies: f64,
    stiffness: f64,
    centre: f64,
    /// The sum at the present motion, and its change along the search direction.
    stretch: f64,
    heading: f64,
    /// The end of the span that is being held. With none, the force is constant.
    held: Option<f64>,
}

impl JointConstraint {
    pub fn within(span: [f64; 2], strength: f64, force: f64) -> Self {
        Self {
            span,
            strength,
            force: force.max(-strength).min(strength),
            ..Self::default()
        }
    }

    /// A spring that gives `force` if nothing moves.
    pub(crate) fn spring(stiffness: f64, force: f64) -> Self {
        Self {
            spring: Some(stiffness),
            ..Self::within([0.0; 2], f64::INFINITY, force)
        }
    }

    /// Adds a body's term to the sum. There may be at most four.
    pub fn add(&mut self, solver_body: usize, wrench: &Wrench) {
        let weights = join(&wrench.force, &wrench.torque);
        if let Some(end) = self.ends.iter_mut().find(|end| end.0 == solver_body) {
            end.1 += weights;
        } else if solver_body != FIXED {
            _ = self.ends.try_push((solver_body, weights));
        }
    }

    /// Allows for a part of the sum that prescribed motion makes.
    pub(crate) fn allow_for(&mut self, given: f64) {
        self.span = self.span.map(|end| end - given);
    }

    pub fn span(&self) -> [f64; 2] {
        self.span
    }

    /// Every pair of its bodies.
    pub(super) fn coupled_pairs(&self) -> impl Iterator<Item = [usize; 2]> {
        let earlier =
            move |later: usize| (0..later).map(move |it| [it, later].map(|at| self.ends[at].0));
        (1..self.ends.len()).flat_map(earlier)
    }

    fn sum(&self, solver_bodies: &[SolverBody], of: impl Fn(&SolverBody) -> &Six) -> f64 {
        let shares = self.ends.iter();
        shares
            .map(|(at, weights)| weights.dot(of(&solver_bodies[*at])))
            .sum()
    }

    pub(super) fn begin(&mut self, solver_bodies: &[SolverBody], skin: f64) {
        let hefts = self
            .ends
            .iter()
            .map(|end| solver_bodies[end.0].linear_stiffness());
        self.state.bodies = hefts.fold(0.0, f64::max);
        self.state.stretch = self.sum(solver_bodies, |solver_body| &solver_body.motion);
        let [low, high] = self.span;
        self.state.held = Some(if self.force > 0.0 || low == high {
            low
        } else {
            high
        })
        .filter(|end| end.is_finite() && (self.force != 0.0 || low == high))
        .filter(|_| self.force.abs() < self.strength);
        if self.state.held.is_none() && low != high {
            self.force = 0.0;
        }
        self.state.centre = self.force;
        self.update_multiplier(skin);
    }

    /// Centres the spring on the present force.
    pub(super) fn update_multiplier(&mut self, skin: f64) {
        let state = &mut self.state;
        state.stiffness = self.spring.unwrap_or_else(|| {
            state.centre = self.force;
            // Closures that contradict each other would otherwise stiffen without end.
            let yields = self.strength.is_finite() || self.span[0] != self.span[1];
            let loaded = f64::from(yields) * self.force.abs() / (SQUASH * skin);
            (STIFFER * state.bodies + loaded).min(STIFFEST * state.bodies)
        });
    }

    /// The force at a stretch, and the end of the span that it holds.
    fn law(&self, stretch: f64) -> (f64, Option<f64>) {
        let [low, high] = self.span;
        let (force, end) = match (self.pull(stretch, low), self.pull(stretch, high)) {
            (up, _) if up > 0.0 || low == high => (up, low),
            (_, down) if down < 0.0 => (down, high),
            _ => return (0.0, None),
        };
        let held = (force.abs() < self.strength).then_some(end);
        (force.max(-self.strength).min(self.strength), held)
    }

    fn pull(&self, stretch: f64, end: f64) -> f64 {
        self.state.centre - self.state.stiffness * (stretch - end)
    }

    /// The force and its stiffness, if the constraint goes on holding or yielding.
    pub(super) fn linearise(&self) -> (f64, f64) {
        match self.state.held {
            Some(end) => (self.pull(self.state.stretch, end), self.state.stiffness),
            None => (self.force, 0.0),
        }
    }

    pub(super) fn aim(&mut self, solver_bodies: &[SolverBody]) {
        self.state.heading = self.sum(solver_bodies, |solver_body| &solver_body.direction);
    }

    /// The work done along the search direction, at a `share` of the way along it.
    pub(super) fn work_at(&self, share: f64) -> f64 {
        self.law(self.state.stretch + self.state.heading * share).0 * self.state.heading
    }

    /// Goes a `share` of the way along the search direction, and returns whether the linear model
    /// held. With `bold`, a force that reverses is guessed to be about to hold.
    pub(super) fn advance(&mut self, share: f64, bold: bool, precision: &Precision) -> bool {
        self.state.stretch += self.state.heading * share;
        let ((predicted, _), (force, held)) = (self.linearise(), self.law(self.state.stretch));
        let state = &mut self.state;
        let allowed = precision.length * state.held.map_or(state.stiffness, |_| state.bodies);
        // A weak motor or friction changes by little even when it turns right round.
        let flipped = held.is_none() && state.held.is_none() && force * predicted < 0.0;
        let close = (force - predicted).abs() <= allowed && !flipped;
        if close && state.held.is_none() && share == 1.0 {
            return true;
        }
        let reversed = bold && state.held.is_none() && force * predicted < 0.0;
        (self.force, state.held) = (force, held.or(reversed.then_some(self.span[0])));
        close
    }

    /// Whether the spring is slack, so that the joint neither sinks nor creeps.
    pub(super) fn is_slack(&self, length: f64) -> bool {
        self.spring.is_some()
            || (self.force - self.state.centre).abs() <= self.state.stiffness * length
    }
}
