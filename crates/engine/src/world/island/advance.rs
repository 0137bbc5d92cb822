//! Sweeps the members' steps against everything near, and moves them as far as is proven clear.

use super::Island;
use super::budget::SHORT_SWEEP;
use crate::collision::{Path, Placement, ShapePair, Swept};
use crate::math::Twist;
use crate::world::ids::is_barrier;
use crate::world::{BodyId, PairWork};

impl Island<'_> {
    /// `None` means that work or space ran out, and that nothing may move.
    ///
    /// Every pair is swept over the whole step, even after another has cut it short, so that one
    /// pass finds the contacts of all.
    pub(super) fn sweep(&mut self) -> Option<Swept> {
        let mut covered = true;
        for member in &mut self.space.members {
            let body = &self.state.bodies[member.slot];
            member.bounds = body.bounds(&member.step, self.state.skin);
            covered &= self
                .state
                .neighbours
                .cover(
                    member.slot,
                    &member.bounds,
                    body.size_of(&member.step),
                    body.moved_by != 0,
                )
                .is_some();
            covered &= (self.state)
                .raise_barriers(member.slot, &member.step, &mut self.work)
                .is_some();
        }
        self.list_pairs();
        covered.then_some(())?;

        let mut all = Swept {
            reach: 1.0,
            met: false,
        };
        for index in 0..self.space.pairs.len() {
            let swept = self.sweep_pair(self.space.pairs[index])?;
            all = Swept {
                reach: all.reach.min(swept.reach),
                met: all.met || swept.met,
            };
        }
        Some(all)
    }

    fn sweep_pair(&mut self, pair: usize) -> Option<Swept> {
        let (state, space) = (&mut *self.state, &mut *self.space);
        let slots = state.neighbours.pair(pair).bodies;
        let bodies = slots.map(|slot| &state.bodies[slot]);
        let [(first_step, first_bounds), (second_step, second_bounds)] =
            [0, 1].map(|side| match space.member(slots[side]) {
                Some(member) => (member.step, member.bounds),
                None => (
                    Twist::default(),
                    bodies[side].bounds(&Twist::default(), state.skin),
                ),
            });
        self.work.add(5);
        // A point has no bounds, and yet barriers stop it.
        if !first_bounds.overlaps(&second_bounds) && !is_barrier(slots[1]) {
            return Some(Swept {
                reach: 1.0,
                met: false,
            });
        }
        let shapes = state.fits.shapes(&state.bodies, slots)?;
        let path = Path::new(
            shapes[0],
            [bodies[0].moving(first_step), bodies[1].moving(second_step)],
        );
        let idle = |slot: usize| space.member(slot).is_none() && state.bodies[slot].moved_by == 0;
        state.neighbours.make_room(pair, idle);
        let (manifold, candidate_cache) = state.neighbours.prepare(pair)?;
        let before = self.work.used;
        let swept = space
            .sweeper
            .sweep(shapes, &path, manifold, candidate_cache, &mut self.work);
        // A gap that is wider than the room has every pair of triangles proven, at every tick.
        if swept.is_none() && self.work.used - before > SHORT_SWEEP / 2 {
            manifold.gaps.squeeze(0.5);
        }
        state.neighbours.tidy(pair);
        if space.pair_work.len() < space.pair_work.capacity() && !is_barrier(slots[1]) {
            space.pair_work.push(PairWork {
                bodies: slots.map(BodyId),
                work: self.work.used - before,
            });
        }
        swept
    }

    /// Moves the members along the `reach` of their steps, which were a `share` of their goals.
    pub(super) fn travel(&mut self, reach: f64, share: f64, arrived: bool) {
        let taken = reach * share;
        for index in 0..self.space.sources.len() {
            let slid = self.relative(index, |member| member.goal * taken);
            let (pair, contact) = self.space.sources[index];
            let manifold = self.state.neighbours.manifold_mut(pair);
            if let Some(contact) = manifold.and_then(|manifold| manifold.contacts.get_mut(contact))
            {
                contact.load.slip += slid;
            }
        }
        for member in &mut self.space.members {
            let body = &mut self.state.bodies[member.slot];
            if reach > 0.0 && body.state.pose != member.start {
                self.space.waypoints.note(member.slot, body);
            }
            body.state.pose = body.moving(member.step).at(reach);
            member.moved = member.moved + member.goal * taken;
            member.goal = member.goal * (1.0 - taken);
        }
        self.remaining *= 1.0 - taken;
        self.follow_contacts(arrived);
    }

    pub(super) fn follow_contacts(&mut self, arrived: bool) {
        let state = &mut *self.state;
        for &pair in &self.space.pairs {
            let slots = state.neighbours.pair(pair).bodies;
            if let Some(manifold) = state.neighbours.manifold_mut(pair)
                && let Some(shapes) = state.fits.shapes(&state.bodies, slots)
            {
                let encounter = ShapePair {
                    instructions: self.space.sweeper.instructions(),
                    shapes,
                    placement: Placement::new(slots.map(|it| &state.bodies[it].state.pose)),
                };
                manifold.follow(&encounter, arrived, &mut self.work);
                state.neighbours.tidy(pair);
            }
        }
    }
}
