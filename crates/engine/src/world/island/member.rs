//! One body of an island during a tick: its free motion, its solved goal and its progress.

use super::resting_gaps::Wedge;
use crate::dynamics::{FIXED, SolverBody, free_spin, precession};
use crate::math::{Matrix, Pose, Twist, Vector};
use crate::world::body::{Body, Role, coasting};
use crate::world::bounds::Bounds;
use crate::world::state::State;

/// A massless body that no spring turns is held back by this share of its linear stiffness, so
/// that its orientation is defined.
const IDLE_TURN: f64 = 1e-6;
/// Each link of a massless mechanism is held back by this share, so that it moves no more than it must.
const IDLE_LINK: f64 = 1e-5;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) slot: usize,
    pub(super) role: Role,
    /// Its place in the problem, if it is solved for.
    pub(super) solver_body: usize,
    pub(super) start: Pose,
    pub(super) start_pivot: Vector,
    pub(super) start_velocity: Twist,
    /// Its displacement over the whole tick if nothing touched or held it.
    pub(super) free: Twist,
    /// How much faster it turns at the end of a free tick than during it.
    pub(super) spin_change: Vector,
    /// Its displacement so far, leaving out repositioning.
    pub(super) moved: Twist,
    /// Its weight and its applied force.
    pub(super) steady_force: Vector,
    /// The rest of its displacement, as last solved.
    pub(super) goal: Twist,
    /// What is swept in this pass.
    pub(super) step: Twist,
    pub(super) bounds: Bounds,
    /// Its contacts with all that stands still, at the first solve.
    pub(super) wedge: Wedge,
    /// Whether its hands are taken to have moved at their present velocities throughout the step.
    pub(super) steady_hands: bool,
}

impl Member {
    pub(super) fn new(state: &State, slot: usize) -> Self {
        let body = &state.bodies[slot];
        let mut member = Self {
            slot,
            role: body.role,
            solver_body: FIXED,
            start: body.state.pose,
            start_pivot: body.pivot(),
            start_velocity: body.state.velocity,
            free: Twist::default(),
            spin_change: Vector::zeros(),
            moved: Twist::default(),
            steady_force: Vector::zeros(),
            goal: Twist::default(),
            step: Twist::default(),
            bounds: Bounds::NOTHING,
            wedge: Wedge::default(),
            steady_hands: false,
        };
        member.predict(state);
        member
    }

    /// Works out the free motion from the body's present velocity.
    pub(super) fn predict(&mut self, state: &State) {
        let (body, period) = (&state.bodies[self.slot], state.period);
        self.goal = coasting(body, period);
        self.free = self.goal;
        if self.role == Role::Inertial {
            let spared = state
                .moves(self.slot)
                .map(|grip| grip.weight_compensation)
                .fold(0.0, f64::max);
            let ((mass, inertia), gravity) = (body.inertia(), state.gravity * (1.0 - spared));
            self.steady_force = gravity * mass + body.load.force;
            self.free.linear += gravity * (period * period);
            let (during, end) = free_spin(&inertia, &body.state.velocity.angular, period);
            (self.free.angular, self.spin_change) = (during * period, end - during);
        }
    }

    /// Guesses that a link accelerates as it did in its last step, in its own axes.
    pub(super) fn foresee(&mut self, state: &State) {
        let body = &state.bodies[self.slot];
        let turn = body.state.velocity.angular * state.period;
        let turned = |vector: Vector| vector + turn.cross(&vector);
        let surge = Twist {
            linear: turned(body.surge.linear),
            angular: turned(body.surge.angular),
        };
        self.goal = (body.state.velocity + surge) * state.period;
        self.goal.angular -= turned(body.spin_change) * state.period;
    }

    /// Takes a link's gyroscopic torque from its goal, and not from how it would spin if free.
    /// Otherwise a hinge about any but a principal axis would do work.
    pub(super) fn steer(&mut self, state: &State) {
        let (body, period) = (&state.bodies[self.slot], state.period);
        self.spin_change = precession(&body.inertia().1, &(self.goal.angular / period), period);
        self.free.angular = (body.state.velocity.angular + self.spin_change) * period;
    }

    /// A velocity, less the speed of the fall that it did not make, having ended the tick `shifted`
    /// from where that led. Otherwise a body that lands would bounce too high.
    pub(super) fn after_landing(
        &self,
        (body, period): (&Body, f64),
        mut velocity: Twist,
        shifted: &Vector,
    ) -> Twist {
        let owed = -self.steady_force.dot(shifted);
        if owed > 0.0 {
            let (mass, down) = (body.inertia().0, self.steady_force.normalize());
            // The velocity is that of the middle of the step, and the energy is that at its end.
            let later = self.steady_force.norm() / mass * period / 2.0;
            let falling = velocity.linear.dot(&down).max(0.0);
            let slower = ((falling + later).powi(2) - 2.0 * owed / mass).max(0.0);
            velocity.linear -= down * (falling - (slower.sqrt() - later).max(0.0));
        }
        velocity
    }

    /// The displacement that its weight and applied force add to a step in half a tick.
    pub(super) fn half_fall(&self, state: &State) -> Vector {
        match self.role {
            Role::Inertial => {
                let mass = state.bodies[self.slot].inertia().0;
                self.steady_force * (state.period * state.period / (2.0 * mass))
            }
            _ => Vector::zeros(),
        }
    }

    /// How far its hands' departures carry it in a late step, on top of its own free motion.
    fn carried(&self, state: &State) -> Twist {
        let (body, mut sum, mut count) = (&state.bodies[self.slot], Twist::default(), 0.0_f64);
        for (slot, grip, _) in state.holds(self.slot).filter(|_| !self.steady_hands) {
            let Some(departure) = state.departure(slot) else {
                continue;
            };
            let lever = body.state.pose.rotation * (body.centre - grip.anchor.translation.vector);
            let angular = departure.angular * f64::from(grip.gains.angular_stiffness > 0.0);
            (sum, count) = (
                sum + Twist {
                    angular,
                    ..departure
                }
                .at(&lever),
                count + 1.0,
            );
        }
        sum * count.max(1.0).recip()
    }

    /// The turn that would keep a massless tool up with its hand. Its bracing resists any other,
    /// and would be felt as drag if it resisted this one.
    fn turn_with_hand(&self, state: &State) -> Twist {
        let mut hands = state.holds(self.slot);
        match (hands.next(), hands.next()) {
            (Some((_, grip, hand)), None)
                if grip.gains.angular_stiffness > 0.0
                    && !state.joints.topology.is_link(self.slot) =>
            {
                Twist {
                    linear: Vector::zeros(),
                    angular: hand.velocity.angular * state.period - self.moved.angular,
                }
            }
            _ => Twist::default(),
        }
    }

    /// The cost of the rest of this tick's displacement.
    pub(super) fn solver_body(&self, state: &State) -> SolverBody {
        self.solver_body_without(state, 0)
    }

    /// The same, leaving out the grips that have a bit in `left_out`.
    pub(super) fn solver_body_without(&self, state: &State, left_out: u64) -> SolverBody {
        let body = &state.bodies[self.slot];
        let coasting = if self.role == Role::Inertial {
            self.free - self.moved + self.carried(state)
        } else {
            self.turn_with_hand(state)
        };
        let mut solver_body = own_resistance(state, self.slot, &Vector::zeros(), &coasting);
        // With neither mass nor a hand of its own, a link would fly off under any load.
        if self.role == Role::Inertial || body.held_by != 0 {
            solver_body.push(&body.load);
        }
        for (slot, grip, hand) in state
            .holds(self.slot)
            .filter(|it| left_out >> it.0 & 1 == 0)
        {
            let anchor = body.state.pose * grip.anchor;
            let lever = anchor.translation.vector - body.pivot();
            let mut stretch = Twist::between(&anchor, &hand.pose);
            let mut damper_rest = hand.velocity * state.period - self.moved.at(&lever);
            match state.departure(slot) {
                Some(departure) if self.steady_hands => stretch = stretch - departure,
                Some(departure) => damper_rest = damper_rest + departure,
                None => {}
            }
            grip.gains.attach(
                &mut solver_body,
                &lever,
                &stretch,
                &damper_rest,
                state.period,
            );
            if let Some(damper) = state.damper(slot) {
                damper.attach(&mut solver_body, &lever, &damper_rest, state.period);
            }
        }
        body.draw_home(&mut solver_body, &self.moved, state.period);
        solver_body.guess(&self.goal);
        solver_body
    }
}

/// How a body resists any step but `coasting`, with its centre of mass at `lever`.
pub(in crate::world) fn own_resistance(
    state: &State,
    slot: usize,
    lever: &Vector,
    coasting: &Twist,
) -> SolverBody {
    let body = &state.bodies[slot];
    // A load at a lever stiffens a body against turning, which a linear model misses. Without
    // this, long tools and hooked parts overshoot on every pass and never settle.
    let bracing = Matrix::from_diagonal_element(body.bracing);
    let mut solver_body = SolverBody::default();
    if body.role == Role::Inertial {
        let ((mass, inertia), scale) = (body.inertia(), state.period.powi(-2));
        // A light link under a heavy load would shake faster than the tick can follow, which it
        // does once its strain is four times its mean inertia.
        let lacking = (body.strain - inertia.trace() * scale).max(0.0) / 3.0;
        let turning = inertia * scale + bracing + Matrix::from_diagonal_element(lacking);
        solver_body.attach(lever, mass * scale, &turning, coasting);
    } else if state.joints.topology.is_link(slot) {
        let idle: f64 = state
            .moves(slot)
            .map(|grip| IDLE_LINK * grip.gains.stiffness)
            .sum();
        let turning = Matrix::from_diagonal_element(idle * body.arm * body.arm + body.strain);
        solver_body.attach(lever, idle, &(bracing + turning), coasting);
    } else {
        let idle: f64 = (state
            .holds(slot)
            .filter(|(_, grip, _)| grip.gains.angular_stiffness == 0.0))
        .map(|(_, grip, _)| IDLE_TURN * grip.gains.stiffness * body.arm * body.arm)
        .sum();
        solver_body.attach(
            lever,
            0.0,
            &(bracing + Matrix::from_diagonal_element(idle)),
            coasting,
        );
    }
    solver_body
}
