//! Fits each pair's resting gap to the room that it has, so that the skin never decides whether a
//! part fits. A wide gap is cheaper to sweep, so a pair goes back to it when it can.

use super::Island;
use crate::collision::{Placement, ShapePair};
use crate::dynamics::{ContactConstraint, FIXED};
use crate::math::Vector;

/// A gap in a wedge holds a part out by more than its own width. It may do so by this many times
/// the skin, or [`USUAL_SKIN`] if that is less.
const STAND_OFF: f64 = 2.5;
const USUAL_SKIN: f64 = 1e-5;
/// The widest gap between round faces that conform, in metres. A part wanders by a quarter of its
/// gap as contacts come and go, and these must run true to a micrometre.
const CONFORMING: f64 = 2.5e-6;
/// That gap may yet be this share of their slip in a tick. A narrower one would have every facet
/// that passes another proven by itself.
const SLIPPING: f64 = 0.04;
/// Friction may lock a wedge whose contacts press this many times harder than their resultant.
const LOCKED: f64 = 2.0;
/// The factor by which a resting gap falls at least,
pub(super) const LOWER: f64 = 0.8;
/// and that by which it rises when there is room for its square.
const RAISE: f64 = 1.2;
/// A pair moves if a contact goes this share of its resting gap in a tick.
const MOVING: f64 = 0.05;

/// The sums over a set of contacts that say how they wedge a body. Levers are from its pivot.
#[derive(Clone, Copy, Default)]
pub(super) struct Wedge {
    pressure: f64,
    /// With friction.
    force: Vector,
    /// Of the pressures alone.
    thrust: Vector,
    torque: Vector,
    /// The first and second moments of the pressure.
    moment: Vector,
    spread: f64,
}

impl Wedge {
    fn add(&mut self, rows: &[ContactConstraint], side: usize) {
        for row in rows.iter().filter(|row| row.force != Vector::zeros()) {
            let (pressure, lever) = (row.normal.dot(&row.force), row.levers[side]);
            let sign = [1.0, -1.0][side];
            self.pressure += pressure;
            self.force += row.force * sign;
            self.thrust += row.normal * (pressure * sign);
            self.torque += lever.cross(&row.normal) * (pressure * sign);
            self.moment += lever * pressure;
            self.spread += lever.norm_squared() * pressure;
        }
    }

    /// The size of a wrench about the pivot, as the forces at the contacts that would make it.
    fn size_of(&self, force: &Vector, torque: &Vector) -> f64 {
        let centre = self.moment / self.pressure;
        let squared = (self.spread / self.pressure - centre.norm_squared()).max(1e-18);
        force.norm() + (torque - centre.cross(force)).norm() / squared.sqrt()
    }

    /// How many times harder the contacts press than the load that they would bear with no friction.
    fn advantage(&self) -> f64 {
        (self.pressure / self.size_of(&self.thrust, &self.torque)).min(1e9)
    }
}

/// The side of the one body that can give way, if only one can.
fn lone_side(row: &ContactConstraint) -> Option<usize> {
    let fixed = row.solver_bodies.map(|it| it == FIXED);
    (fixed[0] != fixed[1]).then_some(usize::from(fixed[0]))
}

impl Island<'_> {
    /// Tightens the pairs that their gaps hold back, and widens those that have room.
    pub(super) fn review_gaps(&mut self) -> Option<()> {
        self.sum_wedges();
        let (mut first, mut may_widen) = (0, false);
        for index in 0..self.space.pairs.len() {
            let pair = self.space.pairs[index];
            let sources = self.space.sources[first..].iter();
            let count = sources.take_while(|source| source.0 == pair).count();
            self.review_pair(pair, first..first + count);
            first += count;
            may_widen |=
                (self.state.neighbours.manifold(pair)).is_some_and(|it| it.gaps.may_widen());
        }
        if may_widen {
            let factor = [1.0, RAISE][usize::from(self.restore(RAISE * RAISE)?.fits)];
            for &pair in &self.space.pairs {
                let manifold = self.state.neighbours.manifold_mut(pair);
                if let Some(manifold) = manifold.filter(|it| it.gaps.may_widen()) {
                    manifold.gaps.widen(factor);
                }
            }
        }
        Some(())
    }

    /// All that stands still around a body counts as one, since a slot may be made of two bodies.
    fn sum_wedges(&mut self) {
        let space = &mut *self.space;
        for (row, &(pair, _)) in space.problem.rows.iter().zip(&space.sources) {
            if let Some(side) = lone_side(row) {
                let slot = self.state.neighbours.pair(pair).bodies[side];
                let wedge = &mut space.members[space.places[slot]].wedge;
                wedge.add(std::slice::from_ref(row), side);
            }
        }
    }

    fn review_pair(&mut self, pair: usize, rows: std::ops::Range<usize>) -> Option<()> {
        let gaps = &mut self.state.neighbours.manifold_mut(pair)?.gaps;
        let (rest, rattles) = (gaps.rest, gaps.rattles());
        let (bodies, own) = (
            self.state.neighbours.pair(pair).bodies,
            &self.space.problem.rows[rows.clone()],
        );
        let (mut wedge, side) = (Wedge::default(), own.first().and_then(lone_side));
        match side {
            Some(side) => wedge = self.space.member(bodies[side])?.wedge,
            None => wedge.add(own, 0),
        }
        let is_loaded = wedge.pressure > 0.0 && own.iter().any(|row| row.force != Vector::zeros());
        let solver_body = own.first().map(|row| row.solver_bodies[side.unwrap_or(0)]);
        let pull =
            solver_body.and_then(|it| Some(self.space.problem.solver_bodies.get(it)?.pull()));
        let resultant = wedge.thrust.norm().min(wedge.force.norm());
        let locked = pull.filter(|_| is_loaded && wedge.pressure > LOCKED * resultant);
        let advantage = if is_loaded { wedge.advantage() } else { 1.0 };
        let contacts = &self.state.neighbours.manifold(pair)?.contacts;
        let slips = (rows.clone()).map(|row| self.relative(row, |member| member.goal).norm());
        let (slip, mut widest) = (slips.fold(0.0, f64::max), f64::INFINITY);
        // A part that rattles cannot run true, and in a narrow gap every knock costs another pass.
        if contacts.iter().any(|it| it.conforms) && !rattles {
            widest = CONFORMING.max(SLIPPING * slip);
        }
        if advantage > STAND_OFF {
            // Only a narrower gap can tell whether a wedge that friction holds is of the gap's making.
            let is_stuck = slip <= MOVING * rest && own.iter().any(|row| row.friction > 0.0);
            let stand_off = if is_stuck { 0.0 } else { STAND_OFF };
            widest = widest.min(stand_off * self.state.skin.min(USUAL_SKIN) / advantage);
        }
        let room = self.room_beyond(pair, &(wedge.force * [-1.0, 1.0][side.unwrap_or(0)]));
        // A pair with no contacts must be swept as it widens, or it would miss the walls beside it.
        let travel =
            |slot: usize| Some(self.state.bodies[slot].size_of(&self.space.member(slot)?.goal));
        let motion = match rows.is_empty() {
            true => bodies.into_iter().filter_map(travel).sum(),
            false => slip,
        };
        let moves = rest < self.state.skin && motion > MOVING * rest;

        let manifold = self.state.neighbours.manifold_mut(pair)?;
        if let Some(pull) = locked {
            let wrench = wedge.size_of(&pull.force, &pull.torque);
            manifold.wedging.bear(pull.force.norm(), wrench);
        }
        let gaps = &mut manifold.gaps;
        if gaps.pinch(room) {
            return Some(());
        }
        if rest > widest {
            gaps.tighten((LOWER * widest).max(LOWER * LOWER * rest));
        } else if moves && rest * RAISE * RAISE < widest {
            gaps.note_motion();
        }
        Some(())
    }

    /// The least room that a pair's loaded contacts would leave, of those that its first body would
    /// slip past under this `load` if it had no gap.
    fn room_beyond(&mut self, pair: usize, load: &Vector) -> Option<f64> {
        let (state, heading) = (&*self.state, load.try_normalize(0.0)?);
        let manifold = state.neighbours.manifold(pair)?;
        let poses = (state.neighbours.pair(pair).bodies).map(|it| &state.bodies[it].state.pose);
        let shape_pair = ShapePair {
            instructions: self.space.sweeper.instructions(),
            shapes: (state.fits).shapes(&state.bodies, state.neighbours.pair(pair).bodies)?,
            placement: Placement::new(poses),
        };
        let (heading, rest) = (
            poses[1].inverse_transform_vector(&heading),
            manifold.gaps.rest,
        );
        let loaded = manifold.contacts.iter().filter(|it| it.is_loaded());
        loaded
            .filter_map(|it| it.room_beyond(&shape_pair, &heading, rest, &mut self.work))
            .reduce(f64::min)
    }
}
