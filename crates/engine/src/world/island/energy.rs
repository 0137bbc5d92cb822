//! Keeps an island that nothing drives from gaining energy.
//!
//! Impacts and steps conserve energy only to second order in a link's turn, and repositioning lifts
//! bodies for nothing. So the island's energy is counted every tick, and what it has
//! gained beyond what it lately lost is taken out of its velocities.

use super::{Island, Member};
use crate::math::{Twist, Vector};
use crate::world::body::{Body, Role};

/// Energy ripples by up to this share of the kinetic energy as links turn fast. So a gain this
/// small is left alone in flight, and a loss this small may come back.
const RIPPLE: f64 = 1e-2;
/// The share that a mechanism may gain in contact, where errors add up.
const CONTACT_GAIN: f64 = 2e-3;

fn mass(body: &Body) -> f64 {
    body.model.as_ref().map_or(0.0, |model| model.mass.mass)
}

fn kinetic_energy(body: &Body) -> f64 {
    let Twist { linear, angular } = body.state.velocity;
    let spin = body.state.pose.inverse_transform_vector(&angular);
    body.model.as_ref().map_or(0.0, |model| {
        (model.mass.mass * linear.norm_squared() + spin.dot(&(model.mass.inertia * spin))) / 2.0
    })
}

impl Island<'_> {
    fn sum(&self, of: impl Fn(&Member, &Body) -> f64) -> f64 {
        let members = self.space.members.iter();
        members.map(|it| of(it, &self.state.bodies[it.slot])).sum()
    }

    /// Whether no hand, motor, kinematic body or tissue can do work on it.
    pub(super) fn is_passive(&self) -> bool {
        let state = &*self.state;
        let is_passive = |member: &Member| {
            member.role == Role::Inertial
                && state.bodies[member.slot].held_by == 0
                && state
                    .patches
                    .on(state.patch_target(member.slot))
                    .next()
                    .is_none()
        };
        let joints = &self.space.joints;
        self.space.members.iter().all(is_passive)
            && !joints.iter().any(|&slot| state.joints.is_driven(slot))
    }

    /// Kinetic and potential energy, with heights measured from the start of the tick.
    ///
    /// Velocities are those of the middle of the last step, so potentials are taken there too.
    pub(super) fn energy(&self) -> f64 {
        let half = self.state.period / 2.0;
        let bodies = self.sum(|member, body| {
            let (velocity, pose) = (body.state.velocity, &body.state.pose);
            let moved = body.pivot() - member.start_pivot;
            let mut work = member.steady_force.dot(&(moved - velocity.linear * half));
            if body.load.torque != Vector::zeros() {
                let turned = Twist::between(&member.start, pose).angular;
                work += body.load.torque.dot(&(turned - velocity.angular * half));
            }
            kinetic_energy(body) - work
        });
        let joints = self.space.joints.iter();
        let springs = joints.map(|&slot| self.state.joints.spring_energy(slot, half));
        bodies + springs.sum::<f64>()
    }

    /// Adds the tick's gain to the island's account, and slows the island if that is overdrawn.
    pub(super) fn remove_gain(&mut self, energy_before: f64) {
        let kinetic = self.sum(|_, body| kinetic_energy(body));
        let mut gain = self.sum(|_, body| body.energy_gain) + self.energy() - energy_before;
        let (mut allowed, jointed) = (RIPPLE * kinetic, !self.space.joints.is_empty());
        if !self.space.sources.is_empty() {
            // A body that has sunk into its gap may be lifted out again.
            let lift = self.sum(|member, _| member.steady_force.norm()) * self.state.skin;
            gain = gain.max(-allowed - lift);
            allowed = CONTACT_GAIN * kinetic * f64::from(jointed);
        } else if !jointed {
            // Free flight is exact.
            gain = gain.min(0.0);
        }
        let total_mass = self.sum(|_, body| mass(body));
        if gain > allowed {
            self.slow_down(gain - allowed, kinetic, total_mass);
            gain = allowed;
        }
        for member in &self.space.members {
            let body = &mut self.state.bodies[member.slot];
            body.energy_gain = gain * mass(body) / total_mass;
        }
    }

    /// Scales the velocities to take out `excess`. An island that floats keeps its linear momentum
    /// if its other motion can spare that much.
    fn slow_down(&mut self, excess: f64, kinetic: f64, total_mass: f64) {
        let joints = &self.state.joints;
        let floats = (self.space.joints.iter()).all(|&slot| !joints.is_grounded(slot));
        let momentum = |axis: usize| self.sum(|_, it| mass(it) * it.state.velocity.linear[axis]);
        let mut kept = Vector::from_fn(|axis, _| momentum(axis) / total_mass);
        let mut available = kinetic - total_mass * kept.norm_squared() / 2.0;
        if !floats || available < 4.0 * excess {
            (kept, available) = (Vector::zeros(), kinetic);
        }
        let scale = (1.0 - excess / available).max(0.0).sqrt();
        for member in &self.space.members {
            let velocity = &mut self.state.bodies[member.slot].state.velocity;
            *velocity = *velocity * scale;
            velocity.linear += kept * (1.0 - scale);
        }
        for &slot in &self.space.joints {
            self.state.joints.follow(slot, &self.state.bodies);
        }
    }
}
