//! The contact constraint: non-penetration and Coulomb friction.
//!
//! Both are solved by an augmented Lagrangian: a penalty spring about a force estimate, which is
//! updated until the spring is slack. The friction disc takes its radius from that estimate too.
//! Each round is then convex, and the limit is Coulomb's law itself: isotropic, and with no
//! lift-off.

use super::solver_body::split;
use super::{Six, SolverBody};
use crate::math::Vector;

/// In skins: a contact with a narrower gap than this begins closed, so that all its slip is resisted.
const OPEN: f64 = 0.02;

type Shear = nalgebra::Vector2<f64>;

/// In place of a solver body's index, for a body whose motion is prescribed.
pub(crate) const FIXED: usize = usize::MAX;

/// The penalty spring is at least this many times as stiff as the two bodies,
const STIFFER: f64 = 150.0;
/// and at most this many, which double precision can still factor.
pub(super) const STIFFEST: f64 = 1e8;
/// Between those, it would carry its load within this share of the skin, so that a light body under
/// a heavy one converges as fast as any.
pub(super) const SQUASH: f64 = 0.07;
/// Tangential over normal stiffness. A low ratio smooths the change from stick to slip.
const ACROSS: f64 = 0.1;

/// The solver's tolerances.
pub(super) struct Precision {
    pub(super) length: f64,
    pub(super) force: f64,
}

/// One contact, in world axes. Displacements and forces are those of the first body.
#[derive(Clone, Copy, Debug, Default)]
pub struct ContactConstraint {
    pub solver_bodies: [usize; 2],
    pub levers: [Vector; 2],
    pub normal: Vector,
    /// How far the bodies may approach. If negative, they must part.
    pub gap: f64,
    /// Sliding that prescribed motion causes.
    pub slip: Vector,
    pub friction: f64,
    /// Friction that needs no pressure, as a press fit has, in N.
    pub holding: f64,
    /// A normal force that acts whatever the gap, as the rebound from an impact does.
    pub preload: f64,
    /// Set for a compliant contact: a physical spring that is slack at no gap and no slip.
    pub spring: Option<f64>,
    /// The solver's first guess, and its answer.
    pub force: Vector,
    pub sliding: bool,
    pub state: State,
}

/// A contact's state during a solve. Vectors are along the normal and the two tangents.
#[derive(Clone, Copy, Debug, Default)]
pub struct State {
    /// The normal, and two tangents.
    axes: [Vector; 3],
    /// The stiffness of the two bodies in series.
    bodies: f64,
    /// Of the springs along the normal, and across it.
    stiffness: [f64; 2],
    /// The force that the springs are centred on, without the preload.
    centre: Vector,
    radius: f64,
    /// How far the radius was from its limit before it was last moved.
    lag: f64,
    pressed: bool,
    /// The gap and the slip at the present motion, and their change along the search direction.
    stretch: Vector,
    heading: Vector,
    /// The force at the present motion, without the preload.
    force: Vector,
    /// While sliding: the direction that the last linear model predicted, and the present
    /// model's friction and the three entries of its stiffness.
    expected: Shear,
    model: (Shear, [f64; 3]),
    /// If it began open: the slip at which it first closed.
    closing: Shear,
}

fn shear(force: &Vector) -> Shear {
    Shear::new(force.y, force.z)
}

/// The same direction, at no more than `length`.
fn capped(vector: Shear, length: f64) -> Shear {
    let squared = vector.norm_squared();
    if squared > length * length {
        vector * (length / squared.sqrt())
    } else {
        vector
    }
}

impl State {
    fn local(&self, vector: &Vector) -> Vector {
        Vector::new(
            self.axes[0].dot(vector),
            self.axes[1].dot(vector),
            self.axes[2].dot(vector),
        )
    }

    fn world(&self, along: f64, across: &Shear) -> Vector {
        self.axes[0] * along + self.axes[1] * across.x + self.axes[2] * across.y
    }

    /// What the springs alone would give: a pressure that may pull, and a shear of any size.
    fn trial(&self, stretch: &Vector) -> (f64, Shear) {
        (
            self.centre.x - self.stiffness[0] * stretch.x,
            shear(&self.centre) - shear(stretch) * self.stiffness[1],
        )
    }
}

impl ContactConstraint {
    /// The relative displacement that the bodies' present motions give.
    pub fn displacement(&self, solver_bodies: &[SolverBody]) -> Vector {
        self.relative(solver_bodies, |solver_body| &solver_body.motion)
    }

    fn relative(&self, solver_bodies: &[SolverBody], of: impl Fn(&SolverBody) -> &Six) -> Vector {
        let at = |side: usize| match solver_bodies.get(self.solver_bodies[side]) {
            Some(solver_body) => split(of(solver_body)).at(&self.levers[side]).linear,
            None => Vector::zeros(),
        };
        at(0) - at(1)
    }

    pub(super) fn begin(&mut self, solver_bodies: &[SolverBody], skin: f64) {
        let bodies = self
            .solver_bodies
            .iter()
            .filter_map(|&index| solver_bodies.get(index));
        let compliance: f64 = bodies
            .map(|solver_body| solver_body.linear_stiffness().recip())
            .sum();
        let tangent = self
            .normal
            .cross(&Vector::ith(self.normal.iamin(), 1.0))
            .normalize();
        let moved = self.displacement(solver_bodies);
        let state = &mut self.state;
        (state.axes, state.bodies) = (
            [self.normal, tangent, self.normal.cross(&tangent)],
            compliance.recip(),
        );
        state.stretch = state.local(&(moved + self.slip));
        state.stretch.x = self.gap + self.normal.dot(&moved);
        state.force = state.local(&self.force);
        state.force.x = (state.force.x - self.preload).max(0.0);
        (state.pressed, state.radius) = (state.force.x > 0.0 || self.gap < 0.0, 0.0);
        state.closing = Shear::zeros();
        self.update_multiplier(skin, 1.0, 1.0);
        self.state.closing = Shear::zeros();
    }

    /// Whether friction holds it open, back where it began, as it would a cone short of its seat.
    fn hovers(&self) -> bool {
        let state = &self.state;
        state.closing != Shear::zeros()
            && state.force.x == 0.0
            && state.stretch.x > 0.0
            && !self.sliding
            && shear(&state.force) != Shear::zeros()
    }

    pub(super) fn end(&mut self, tolerance: f64) {
        let state = &self.state;
        self.force = state.world(self.pressure(), &shear(&state.force));
        if state.radius == 0.0 {
            self.sliding = shear(&state.stretch).norm() > 10.0 * tolerance;
        }
    }

    pub(crate) fn remove_friction(&mut self) {
        (self.friction, self.holding, self.force, self.slip) = Default::default();
    }

    pub(super) fn pressure(&self) -> f64 {
        self.state.force.x + self.preload
    }

    /// The most friction. A preload that pulls takes none away.
    fn limit(&self) -> f64 {
        self.friction * (self.state.force.x + self.preload.max(0.0)) + self.holding
    }

    /// How far the friction radius lagged its limit a round ago, and lags it now.
    pub(super) fn friction_lags(&self) -> [f64; 2] {
        [self.state.lag, self.limit() - self.state.radius]
    }

    /// Centres the springs on the present force, at `stiffening` times their usual stiffness, and
    /// moves the friction radius a `share` of the way to where that force puts it.
    pub(super) fn update_multiplier(&mut self, skin: f64, share: f64, stiffening: f64) {
        let (pressure, limit, hovers) = (self.pressure(), self.limit(), self.hovers());
        let state = &mut self.state;
        let fresh = state.radius == 0.0;
        if hovers {
            // Only the slip after it closes is resisted.
            state.stretch -= std::mem::take(&mut state.closing).insert_row(0, 0.0);
        } else if fresh && limit > 0.0 && self.gap > OPEN * skin && self.spring.is_none() {
            state.closing = shear(&state.stretch);
        }
        state.lag = limit - state.radius;
        state.radius += share * state.lag;
        let friction = capped(shear(&state.force), state.radius);
        state.centre = Vector::new(state.force.x, friction.x, friction.y);
        let usual = STIFFER * state.bodies + pressure / (SQUASH * skin);
        let stiffness = (stiffening * usual).min(STIFFEST * state.bodies);
        state.stiffness = [stiffness, stiffness * ACROSS];
        if let Some(spring) = self.spring {
            (state.centre, state.stiffness) = (Vector::zeros(), [spring; 2]);
        }
        if state.radius > 0.0 {
            let trial = state.trial(&state.stretch).1;
            self.sliding |= fresh && friction == Shear::zeros();
            state.expected = if friction == Shear::zeros() {
                trial
            } else {
                friction
            }
            .try_normalize(0.0)
            .unwrap_or_default();
        }
    }

    /// The force and its stiffness, if the row stays pressed or not, and sliding or not.
    pub(super) fn linearise(&mut self) -> Option<(Vector, [Vector; 3])> {
        let state = &mut self.state;
        if !state.pressed && state.radius == 0.0 && self.preload == 0.0 {
            return None;
        }
        let (pressure, trial) = state.trial(&state.stretch);
        let (pressure, along) = if state.pressed {
            (pressure, state.stiffness[0])
        } else {
            (0.0, 0.0)
        };
        let squared = trial.norm_squared();
        self.sliding &= squared > state.radius * state.radius;
        state.model = if state.radius == 0.0 {
            Default::default()
        } else if self.sliding {
            // Chan, Golub and Mulet's primal-dual form. It is Newton's method once the direction
            // of sliding has settled, and stiffer than that while it has not.
            let scale = squared.sqrt().recip();
            let (direction, last) = (trial * scale, state.expected);
            let stiffness = state.stiffness[1] * state.radius * scale;
            let mixed = -(last.x * direction.y + last.y * direction.x) / 2.0;
            let entries = [
                1.0 - last.x * direction.x,
                mixed,
                1.0 - last.y * direction.y,
            ];
            (
                direction * state.radius,
                entries.map(|entry| entry * stiffness),
            )
        } else {
            (trial, [state.stiffness[1], 0.0, state.stiffness[1]])
        };
        let (friction, [first, mixed, second]) = state.model;
        let column = |axis: usize| {
            let (n, s, t) = (
                state.axes[0][axis],
                state.axes[1][axis],
                state.axes[2][axis],
            );
            state.world(
                along * n,
                &Shear::new(first * s + mixed * t, mixed * s + second * t),
            )
        };
        Some((
            state.world(pressure + self.preload, &friction),
            [column(0), column(1), column(2)],
        ))
    }

    /// Records how the search direction changes the stretch.
    pub(super) fn aim(&mut self, solver_bodies: &[SolverBody]) {
        self.state.heading = self
            .state
            .local(&self.relative(solver_bodies, |solver_body| &solver_body.direction));
    }

    /// The work that the row does along the search direction, at a `share` of the way along it.
    pub(super) fn work_at(&self, share: f64) -> f64 {
        let state = &self.state;
        let (pressure, trial) = state.trial(&(state.stretch + state.heading * share));
        let friction = if state.radius > 0.0 {
            capped(trial, state.radius).dot(&shear(&state.heading))
        } else {
            0.0
        };
        (pressure.max(0.0) + self.preload) * state.heading.x + friction
    }

    /// Goes a `share` of the way along the search direction, and returns whether the linear
    /// model held. A `bold` row guesses that friction which reverses is about to stick.
    pub(super) fn advance(&mut self, share: f64, bold: bool, precision: &Precision) -> bool {
        let state = &mut self.state;
        let moved = state.heading * share;
        state.stretch += moved;
        let (pressure, trial) = state.trial(&state.stretch);
        let allowed = state.bodies * precision.length + 0.1 * precision.force;
        let mut held = if state.pressed {
            pressure > -allowed
        } else {
            pressure < state.stiffness[0] * precision.length
        };
        // A row that is only touched within the tolerance has borne no load.
        state.force = Vector::new(
            if state.pressed || !held {
                pressure.max(0.0)
            } else {
                0.0
            },
            0.0,
            0.0,
        );
        state.pressed = state.force.x > 0.0;
        if state.radius > 0.0 {
            let (before, [first, mixed, second]) = state.model;
            let predicted = before
                - Shear::new(
                    first * moved.y + mixed * moved.z,
                    mixed * moved.y + second * moved.z,
                );
            let friction = capped(trial, state.radius);
            (state.force.y, state.force.z) = (friction.x, friction.y);
            state.expected = capped(predicted, state.radius) / state.radius;
            held &= (friction - predicted).norm_squared() < allowed * allowed;
            let reversed = self.sliding && bold && trial.dot(&before) < 0.0;
            self.sliding = friction != trial && !reversed;
        }
        held
    }

    /// Whether the springs are slack, so that the bodies neither sink nor creep.
    pub(super) fn is_slack(&self, length: f64) -> bool {
        let State {
            centre,
            force,
            stiffness,
            ..
        } = &self.state;
        self.spring.is_some()
            || !self.hovers()
                && (force.x - centre.x).abs() <= stiffness[0] * length
                && (self.sliding
                    || shear(&(force - centre)).norm_squared() <= (stiffness[1] * length).powi(2))
    }

    /// Whether the friction is what Coulomb's law gives for the present pressure.
    pub(super) fn obeys_coulomb(&self, precision: &Precision) -> bool {
        let state = &self.state;
        let limit = self.limit();
        let allowed = state.bodies * precision.length + self.friction * precision.force;
        if self.sliding || state.radius == 0.0 {
            return (limit - state.radius).abs() <= allowed;
        }
        shear(&state.force).norm() <= limit + allowed
    }
}
