//! Speculative contacts: the fixed surface that a held body in free space is about to hit.
//!
//! Only snapshots use them, so that the first sample past a wall is answered with its force. The
//! bodies move as they would without them.

use super::Stepper;
use super::budget::Budget;
use crate::collision::{CandidateCache, Contact, Manifold, Path, Work};
use crate::math::{Twist, Vector};
use crate::world::Motion;
use crate::world::body::Role;
use crate::world::state::State;

/// How many periods ahead a body's motion is swept. Samples use a snapshot until the next tick has
/// ended, and that may be late.
const PERIODS_AHEAD: f64 = 3.0;
/// A body rocks from a corner onto an edge, and from that onto a face.
const ROCKS: usize = 2;
/// With the first six, that fills a snapshot.
const CONTACTS_A_ROCK: usize = 3;

/// The first contacts along a body's way, with the gaps that they have where it is now.
pub(in crate::world) struct Speculation {
    slot: usize,
    pair: usize,
    manifold: Manifold,
}

impl Stepper {
    /// The pair that a body is about to touch, and its contacts.
    pub(in crate::world) fn speculative(&self, slot: usize) -> Option<(usize, &Manifold)> {
        let found = self.speculations.iter().find(|it| it.slot == slot)?;
        Some((found.pair, &found.manifold))
    }

    /// Looks ahead for the members that hands hold and that touch nothing. An island that has
    /// `used` much of its budget does without.
    pub(super) fn speculate(&mut self, state: &mut State, budget: &Budget, used: u64) {
        // Only the few ticks before a hit rock, so they can be allowed more.
        let [mut search, mut rocking] =
            [1, 2].map(|it| Work::capped(it * budget.speculation(used)));
        for index in 0..self.members.len() {
            let slot = self.members[index].slot;
            let body = &state.bodies[slot];
            let moves = matches!(body.role, Role::Inertial | Role::Massless) && !body.lagging;
            if body.held_by == 0 || !moves || state.touching(slot).next().is_some() {
                continue;
            }
            let step = body.state.velocity * (PERIODS_AHEAD * budget.seconds());
            let hit = self.first_hit(state, slot, &step, &mut search);
            if let Some(found) = hit.and_then(|it| self.rock(it, state, step, &mut rocking))
                && self.speculations.len() < self.speculations.capacity()
            {
                self.speculations.push(found);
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
            let (reach, manifold) = self.sweep_ahead(state, slot, pair, step, work)?;
            if reach < least {
                (first, least) = (
                    Some(Speculation {
                        slot,
                        pair,
                        manifold,
                    }),
                    reach,
                );
            }
        }
        first
    }

    /// Adds the contacts that a body rocks onto. A face that lands almost flat meets one corner
    /// first, and without them the hand would feel that corner's torque.
    fn rock(
        &mut self,
        mut first: Speculation,
        state: &State,
        mut step: Twist,
        work: &mut Work,
    ) -> Option<Speculation> {
        for _ in 0..ROCKS {
            step = first.deflect(state, step);
            let (reach, more) = self.sweep_ahead(state, first.slot, first.pair, &step, work)?;
            if reach == 1.0 {
                break;
            }
            let room = first.manifold.contacts.remaining_capacity();
            let more = more.contacts.into_iter().take(room.min(CONTACTS_A_ROCK));
            first.manifold.contacts.extend(more);
        }
        Some(first)
    }

    /// How much of a step is clear of one fixed body, and the contacts that stop it, with the gaps
    /// that they have before the step. `None` means that the work ran out.
    fn sweep_ahead(
        &mut self,
        state: &State,
        slot: usize,
        pair: usize,
        step: &Twist,
        work: &mut Work,
    ) -> Option<(f64, Manifold)> {
        let slots = state.neighbours.pair(pair).bodies;
        let shapes = state.fits.shapes(&state.bodies, slots)?;
        let moves = slots.map(|it| state.bodies[it].moving(*step * f64::from(it == slot)));
        let (path, mut manifold) = (Path::new(shapes[0], moves), Manifold::new(state.skin));
        let cache = &mut CandidateCache::default();
        let reach = (self.sweeper)
            .sweep(shapes, &path, &mut manifold, cache, work)?
            .reach;
        for contact in &mut manifold.contacts {
            let (lever, normal) = lever_and_normal(state, slot, pair, contact);
            contact.gap = contact.gap.max(state.skin) - normal.dot(&step.at(&lever).linear) * reach;
        }
        // A pair that has tightened has room to go on: it has met the rim of a close fit.
        Some((if manifold.gaps.is_tight() { 1.0 } else { reach }, manifold))
    }
}

impl Speculation {
    /// The step as these contacts turn it aside, for a body that turns as readily as it shifts.
    fn deflect(&self, state: &State, mut step: Twist) -> Twist {
        let arm = state.bodies[self.slot].arm.max(state.skin);
        for contact in &self.manifold.contacts {
            let (lever, normal) = lever_and_normal(state, self.slot, self.pair, contact);
            let push = Twist {
                linear: normal,
                angular: lever.cross(&normal) / arm.powi(2),
            };
            let opening = |twist: &Twist| normal.dot(&twist.at(&lever).linear);
            let depth = state.skin - contact.gap - opening(&step);
            step = step + push * (depth.max(0.0) / opening(&push));
        }
        step
    }
}

/// A contact's place from a body's pivot, and its normal towards that body.
fn lever_and_normal(
    state: &State,
    slot: usize,
    pair: usize,
    contact: &Contact,
) -> (Vector, Vector) {
    let sign = [1.0, -1.0][state.neighbours.pair(pair).side_of(slot)];
    let touch = state.touch(pair, contact);
    (
        touch.point - state.bodies[slot].pivot(),
        touch.normal * sign,
    )
}
