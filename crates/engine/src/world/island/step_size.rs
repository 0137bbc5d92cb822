//! Step-size control: how much of the solved motion one pass tries, given how earlier sweeps went,
//! and whether a whole step is worth solving again.

use super::budget::SHORT_SWEEP;
use super::{Budget, Island, MAX_TURN};
use crate::world::body::Role;

/// The farthest that a body goes in one sweep, in metres, which single precision can still cull.
const MAX_STEP: f64 = 1e4;
/// In skins: how far a body in contact may curve away from the straight steps that were solved for.
const MAX_SAG: f64 = 2.0;
/// In skins: steps this short are swept however crowded the contact, or the body would freeze.
const SHORT_STEP: f64 = 30.0;
/// In skins: the least that a curved path can shrink the trusted step to.
const LEAST_TRUST: f64 = 5.0;
/// The least and the greatest factor by which a step that was clear grows.
const GROWTH: [f64; 2] = [1.2, 3.0];
/// A step that needed no second solve vouches for one this much longer,
const LINEAR_MARGIN: f64 = 1.25;
/// and for this share as much at each tick, so that it is checked again within eight.
const LINEAR_DECAY: f64 = 0.97;

impl Island<'_> {
    /// The share of the solved motion to try in this pass. All members take the same share, which
    /// keeps the contacts satisfied.
    pub(super) fn trusted_share(&self) -> f64 {
        let shares = self.space.members.iter().map(|member| {
            let body = &self.state.bodies[member.slot];
            let mut turn = MAX_TURN;
            let guided =
                member.role == Role::Massless && self.state.joints.topology.is_link(member.slot);
            if guided || self.state.touching(member.slot).next().is_some() {
                let reach = body.arm - body.shape().map_or(0.0, |shape| shape.rounding());
                turn = turn.min((8.0 * MAX_SAG * self.scale / reach).sqrt());
            }
            (body.trust.min(MAX_STEP) / body.size_of(&member.goal))
                .min(turn / member.goal.angular.norm())
        });
        shares.fold(1.0, f64::min)
    }

    /// Sweeps and takes the members' steps, which are of this `size` and this `share` of their
    /// goals. Returns whether they arrived, or `None` if even a short step overflowed.
    pub(super) fn take_step(
        &mut self,
        budget: &Budget,
        pass: usize,
        [size, share]: [f64; 2],
    ) -> Option<bool> {
        let (short_step, least_trust) = (SHORT_STEP * self.state.skin, LEAST_TRUST * self.scale);
        let (short, before) = (size <= 1.2 * short_step, self.work.used);
        let allowed = budget.sweep(self.space.members.len());
        self.work.cap = before + allowed.max(SHORT_SWEEP * u64::from(short));
        let swept = self.sweep();
        let used = self.work.used - before;

        // A step whose sweep took most of its allowance would not be proven if it grew much.
        let growth = (0.8 * allowed as f64 / used.max(1) as f64).clamp(GROWTH[0], GROWTH[1]);
        let grown = (growth * size).max(short_step.min(GROWTH[1] * size));
        for member in &self.space.members {
            let body = &mut self.state.bodies[member.slot];
            body.trust = match swept {
                // The same step would overflow at every tick.
                None if short => (size / 4.0).max(least_trust),
                None => (size / 4.0).max(short_step).min(body.trust),
                Some(it) if it.reach == 1.0 => body.trust.max(grown),
                // A new contact explains the stop. Otherwise the path curved into a known one.
                Some(it) if it.met && pass < 2 => body.trust,
                Some(it) if it.met => (size * it.reach.max(0.5)).max(short_step),
                Some(it) => (size * it.reach).max(least_trust),
            };
        }
        let reach = swept.map(|it| it.reach).or((!short).then_some(0.0))?;
        let arrived = reach * share == 1.0;
        self.travel(reach, share, arrived);
        Some(arrived)
    }

    /// Notes that a second solve found nothing to add to the tick's one step.
    pub(super) fn note_linear(&mut self) {
        for member in &self.space.members {
            let body = &mut self.state.bodies[member.slot];
            body.linear_step = LINEAR_MARGIN * body.size_of(&member.moved);
        }
    }

    /// Whether the tick's one step was like the last that needed no second solve, and kept its contacts.
    pub(super) fn stays_linear(&mut self) -> bool {
        let manifolds =
            (self.space.pairs.iter()).filter_map(|&it| self.state.neighbours.manifold(it));
        let contacts: usize = manifolds.map(|it| it.contacts.len()).sum();
        let mut is_linear = contacts == self.space.sources.len();
        for member in &self.space.members {
            let body = &mut self.state.bodies[member.slot];
            body.linear_step *= LINEAR_DECAY;
            is_linear &= body.size_of(&member.moved) < body.linear_step;
        }
        is_linear
    }
}
