//! Speculative contacts: the fixed surface that a held body in free space is about to hit.
//!
//! Only snapshots use them, so that the first sample past a wall is answered with its force. The
//! bodies move as they would without them.

use super::Stepper;
use super::budget::Budget;
use crate::collision::{CandidateCache, Manifold, Path, Work};
use crate::math::Twist;
use crate::world::body::Role;
use crate::world::ids::grip_slots;
use crate::world::state::State;
use crate::world::{GripId, Motion};

/// How many periods ahead a body's motion is swept. Samples use a snapshot until the next tick has
/// ended, and that may be late.
const PERIODS_AHEAD: f64 = 3.0;

/// The first contacts along a body's way, with the gaps that they have where it is now.
#[derive(Clone)]
pub(in crate::world) struct Speculation {
    pair: usize,
    manifold: Manifold,
}

impl Stepper {
    /// The pair that a grip's body is about to touch, and its contacts.
    pub(in crate::world) fn speculative(&self, grip: GripId) -> Option<(usize, &Manifold)> {
        let found = self.speculations.iter().find(|it| it.0 == grip)?;
        Some((found.1.pair, &found.1.manifold))
    }

    /// Looks ahead for the members that hands hold and that touch nothing. An island that has
    /// `used` much of its budget does without.
    pub(super) fn speculate(&mut self, state: &mut State, budget: &Budget, used: u64) {
        let mut work = Work::capped(budget.speculation(used));
        for index in 0..self.members.len() {
            let slot = self.members[index].slot;
            let body = &state.bodies[slot];
            let (grips, is_free) = (body.held_by, state.touching(slot).next().is_none());
            let moves = matches!(body.role, Role::Inertial | Role::Massless) && !body.lagging;
            if grips == 0 || !is_free || !moves {
                continue;
            }
            let step = body.state.velocity * (PERIODS_AHEAD * budget.seconds());
            if let Some(found) = self.first_hit(state, slot, &step, &mut work) {
                let each = grip_slots(grips).map(|grip| (GripId(grip), found.clone()));
                let room = self.speculations.capacity() - self.speculations.len();
                self.speculations.extend(each.take(room));
            }
        }
    }

    fn first_hit(
        &mut self,
        state: &mut State,
        slot: usize,
        step: &Twist,
        work: &mut Work,
    ) -> Option<Speculation> {
        let body = &state.bodies[slot];
        let (size, bounds) = (body.size_of(step), body.bounds(step, state.skin));
        (size > state.skin && step.angular.norm() < super::MAX_TURN).then_some(())?;
        (state.neighbours).cover(slot, &bounds, size / PERIODS_AHEAD, true)?;
        let (mut first, mut least) = (None, 1.0);
        for pair in state.neighbours.pairs_of(slot) {
            // What can give way would be felt as harder than it is.
            let other = &state.bodies[state.neighbours.other(pair, slot)];
            let is_fixed = other.motion() == Some(Motion::Static);
            if !is_fixed || !other.bounds(&Twist::default(), 0.0).overlaps(&bounds) {
                continue;
            }
            let slots = state.neighbours.pair(pair).bodies;
            let shapes = state.fits.shapes(&state.bodies, slots)?;
            let moves = slots.map(|it| state.bodies[it].moving(*step * f64::from(it == slot)));
            let (path, mut manifold) = (Path::new(shapes[0], moves), Manifold::new(state.skin));
            let cache = &mut CandidateCache::default();
            let reach = (self.sweeper)
                .sweep(shapes, &path, &mut manifold, cache, work)?
                .reach;
            // A pair that has tightened has room to go on: it has met the rim of a close fit.
            if reach < least && !manifold.gaps.is_tight() {
                (first, least) = (Some(Speculation { pair, manifold }), reach);
            }
        }
        let mut first = first?;
        let sign = [1.0, -1.0][state.neighbours.pair(first.pair).side_of(slot)];
        for contact in &mut first.manifold.contacts {
            let touch = state.touch(first.pair, contact);
            let travel = step.at(&(touch.point - body.pivot())).linear * least;
            contact.gap = contact.gap.max(state.skin) - sign * touch.normal.dot(&travel);
        }
        Some(first)
    }
}
