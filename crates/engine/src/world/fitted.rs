//! How a running world takes up its fits: the shapes that meet, and the contacts that hold.

use std::sync::Arc;

use arrayvec::ArrayVec;

use super::apply::prove_pair;
use super::body::Body;
use super::state::State;
use super::{BodyId, Edit, Fit, Fits, Refusal, World};
use crate::collision::{InstructionSet, MOST_HOLDS, Placement, ShapePair, Work};
use crate::geometry::Shape;

impl Fits {
    /// The fit of two bodies, if it is of the shapes that they have.
    fn between(&self, bodies: &[Body], slots: [usize; 2]) -> Option<&Fit> {
        let has = |id: BodyId, shape: &Arc<Shape>| {
            (bodies[id.0].model.as_ref()).is_some_and(|model| Arc::ptr_eq(&model.shape, shape))
        };
        (self.of(slots)).filter(|fit| (0..2).all(|side| has(fit.bodies[side], &fit.shapes[side])))
    }

    /// The shapes by which two bodies meet each other.
    pub(super) fn shapes<'a>(
        &'a self,
        bodies: &'a [Body],
        slots: [usize; 2],
    ) -> Option<[&'a Shape; 2]> {
        let Some(fit) = self.between(bodies, slots) else {
            return Some([bodies[slots[0]].shape()?, bodies[slots[1]].shape()?]);
        };
        Some(slots.map(|slot| &*fit.relieved.shapes[usize::from(fit.bodies[1].0 == slot)]))
    }
}

impl State {
    /// Gives a pair the contacts by which its fit holds, for one tick.
    pub(super) fn hold_fit(
        &mut self,
        pair: usize,
        instructions: InstructionSet,
        work: &mut Work,
    ) -> Option<()> {
        let slots = self.neighbours.pair(pair).bodies;
        let fit = (self.fits.between(&self.bodies, slots)).filter(|it| it.holding_force > 0.0)?;
        let holds = fit.relieved.holds.as_ref()?;
        let pose = |slot: usize| &self.bodies[slot].state.pose;
        let sides = [1 - holds.side, holds.side];
        let poses = sides.map(|side| pose(fit.bodies[side].0));
        let in_hole = ShapePair {
            instructions,
            shapes: sides.map(|side| &*fit.shapes[side]),
            placement: Placement::new(poses),
        };
        let engaged = holds.engaged(&in_hole, poses[1], work);
        let poses = slots.map(pose);
        let places = engaged.iter().flatten().map(|[point, normal]| {
            let point = poses[0].inverse_transform_point(&(*point).into()).coords;
            [point, poses[1].inverse_transform_vector(normal)]
        });
        let places = ArrayVec::<_, MOST_HOLDS>::from_iter(places);
        let shape_pair = ShapePair {
            instructions,
            shapes: self.fits.shapes(&self.bodies, slots)?,
            placement: Placement::new(poses),
        };
        // One point alone is a part that rests on the rim of the hole.
        let places = if places.len() > 1 { &places[..] } else { &[] };
        (self.neighbours.prepare(pair)?.0).hold(&shape_pair, places, fit.holding_force);
        self.neighbours.tidy(pair);
        Some(())
    }
}

impl World {
    pub fn fits(&self) -> &Fits {
        &self.state.fits
    }

    /// Exchanges the fits for another world's. Each body of a pair whose fit has changed is given
    /// to `changed`, and must be set down afresh.
    pub(crate) fn swap_fits(&mut self, other: &mut Fits, changed: impl FnMut(BodyId)) {
        std::mem::swap(&mut self.state.fits, other);
        self.take_up_fits(other);
        let pairs = self.state.fits.differences(other);
        pairs.flatten().map(BodyId).for_each(changed);
    }

    /// Proves apart each pair whose fit the edits have changed. They hold the fits from before.
    pub(super) fn prove_fits(&mut self, edits: &[Edit], work: &mut Work) -> Result<(), Refusal> {
        let state = &self.state;
        let placed = |slot: &usize| edits.iter().any(|edit| edit.placed() == Some(*slot));
        for edit in edits {
            let Edit::Fits(before) = edit else { continue };
            for pair in state.fits.differences(before) {
                let collide = !state.is_exempt(pair) && !state.neighbours.ignored.holds(pair);
                // A body that is set down is proven against all its neighbours anyway.
                if collide && !pair.iter().any(placed) {
                    prove_pair(state, &mut self.clearance_query, pair, work)?;
                }
            }
        }
        Ok(())
    }

    /// Forgets the contacts of each pair whose fit has changed, since they are of other triangles.
    pub(super) fn take_up_fits(&mut self, before: &Fits) {
        let fits = std::mem::take(&mut self.state.fits);
        for [body, other] in fits.differences(before) {
            let neighbours = &mut self.state.neighbours;
            let pair = (neighbours.pairs_of(body)).find(|&it| neighbours.other(it, body) == other);
            if let Some(pair) = pair {
                neighbours.forget_contacts(pair);
                self.sleep.wake(&mut self.state, body);
                self.sleep.wake(&mut self.state, other);
            }
        }
        self.state.fits = fits;
    }
}
