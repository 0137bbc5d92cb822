//! Derives a grip's damping from the inertia of the whole mechanism that it holds.
//!
//! Gains are derived from the held body alone, which leaves a light link on a heavy arm ringing.
//! The rest of the damping depends on the posture, so it is worked out here.

use super::{Island, Member};
use crate::dynamics::{Damper, FIXED, SolverBody};
use crate::math::{Matrix, Twist, Vector, place};
use crate::world::Grip;
use crate::world::body::Role;
use crate::world::joints::{Aim, Stepping};
use crate::world::state::GripDamper;

/// Seconds between updates. A posture changes little in that time.
const REFRESH: f64 = 0.02;
/// Modes whose inertia is over this many times that of the whole mechanism, were it rigid, are
/// damped less than critically. Near a singular posture the damping would otherwise have no bound.
const HEAVIEST: f64 = 10.0;

impl Island<'_> {
    /// Updates the damper of the grip in `slot`, which is on a link, if that is due.
    pub(super) fn update_damper(&mut self, held: &Member, slot: usize, grip: &Grip) {
        if held.role != Role::Inertial || grip.gains.derived_damping == [false; 2] {
            self.state.dampers[slot] = None;
        } else if let Some(kept) = &mut self.state.dampers[slot]
            && kept.age < REFRESH
        {
            kept.age += self.state.period;
        } else {
            let damper = self.derive_damper(held, grip);
            self.state.dampers[slot] = damper.map(|damper| GripDamper { damper, age: 0.0 });
        }
    }

    /// Poses one step so long that the grip's spring outweighs the links' inertia, and so finds
    /// how each link moves when the hand does.
    fn derive_damper(&mut self, held: &Member, grip: &Grip) -> Option<Damper> {
        let (state, gains) = (&*self.state, &grip.gains);
        let stiffness = [gains.stiffness, gains.angular_stiffness];
        let body = &state.bodies[held.slot];
        let origin = place(&body.state.pose, &grip.anchor.translation.vector);
        let lever = origin - body.pivot();
        let links = state.joints.topology.links(held.slot);
        let time_constants = links.map(|link| {
            let (link, (mass, inertia)) = (&state.bodies[link], state.bodies[link].inertia());
            let moment = inertia.trace() / 2.0 + mass * (link.pivot() - origin).norm_squared();
            let springs = [mass, moment].into_iter().zip(stiffness);
            (springs.filter(|it| it.1 > 0.0).map(|it| it.0 / it.1)).sum::<f64>()
        });
        let period = (HEAVIEST * time_constants.sum::<f64>()).sqrt();

        let (rest, scale) = (Twist::default(), period.powi(-2));
        let solver_bodies = &mut self.space.problem.solver_bodies;
        solver_bodies.clear();
        for member in (self.space.members.iter()).filter(|it| it.solver_body != FIXED) {
            let (mass, inertia) = state.bodies[member.slot].inertia();
            let mut solver_body = SolverBody::default();
            solver_body.attach(&Vector::zeros(), mass * scale, &(inertia * scale), &rest);
            solver_bodies.push(solver_body);
        }
        let turning = Matrix::from_diagonal_element(gains.angular_stiffness);
        solver_bodies[held.solver_body].attach(&lever, gains.stiffness, &turning, &rest);
        self.space.problem.rows.clear();
        self.pose_joints(Aim::Step(Stepping {
            period,
            late: false,
            ..self.stepping()
        }))?;

        let (state, space) = (&*self.state, &mut *self.space);
        let solved = space.members.iter().filter(|it| it.solver_body != FIXED);
        let inertias = solved.map(|it| state.bodies[it.slot].inertia());
        let point = (held.solver_body, &lever);
        let inertia = space.problem.reduced_inertia(point, inertias, state.skin)?;
        let damping = [gains.damping, gains.angular_damping];
        Damper::critical(&inertia, stiffness, damping, gains.derived_damping)
    }
}
