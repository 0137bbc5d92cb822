//! A closed-loop trial of a simulated arm and hand against a simulated link: taps and presses.

use tangere_engine::math::{Pose, Twist, Vector, Wrench};
use tangere_proto::{self as proto, Attach, DeviceSample, DeviceState, Feedback};
use tangere_scene::scene::Scene;

use super::{Network, Route, SimulatedLink};
use crate::device::{Arm, ArmModel};
use crate::server::relay::UpdateError;

pub(crate) const PERIOD: f64 = 1e-3;
/// The speed of a tap, in m/s, and the force of a press, in N.
pub(crate) const TAP: f64 = 0.3;
const PRESS: f64 = 2.0;

/// The arm holds the tool `hand`, and exerts each wrench one period after it has come.
pub(crate) struct Trial {
    pub(crate) simulation: SimulatedLink,
    pub(crate) model: ArmModel,
    /// Without encoder steps, so that its readings are the truth.
    arm: Arm,
    /// Where the hand means to be.
    pub(crate) aim: Vector,
    pub(crate) opening: Option<f64>,
    pub(crate) feedback: Feedback,
    sequence: u64,
    /// The motors' work so far, and what the arm's friction has taken since they began, in J.
    pub(crate) work: f64,
    rubbed: f64,
    /// The most by which the one has exceeded the other: energy that came out at the handle.
    pub(crate) gained: f64,
    /// The largest change in force from one period to the next, in N.
    pub(crate) steepest: f64,
}

impl Trial {
    /// Runs until the arm, which stands at `start`, has full force.
    pub(crate) fn new(
        scene: &Scene,
        (model, start): (ArmModel, Vector),
        route: Route,
        network: Network,
    ) -> Result<Self, UpdateError> {
        let attach = Attach {
            tool: "hand".to_owned(),
            device: Some(proto::Device {
                mass: Some(model.linear.mass),
                damping: Some(model.linear.damping),
                inertia: Some(model.angular.mass),
                resolution: Some(model.linear.encoder_step),
                ..Default::default()
            }),
            ..Attach::default()
        };
        let mut exact = model;
        exact.linear.encoder_step = 0.0;
        let mut trial = Self {
            simulation: SimulatedLink::new(scene, &attach, route, network)?,
            model,
            arm: Arm::new(exact, start.into()),
            aim: start,
            opening: None,
            feedback: Feedback::default(),
            sequence: 0,
            work: 0.0,
            rubbed: 0.0,
            gained: 0.0,
            steepest: 0.0,
        };
        while trial.feedback.state() != DeviceState::Enabled {
            trial.step(Vector::zeros())?;
        }
        Ok(trial)
    }

    pub(crate) fn position(&self) -> Vector {
        self.arm.reading().translation.vector
    }

    pub(crate) fn wrench(&self) -> Wrench {
        let wrench = self.feedback.wrench.unwrap_or_default().checked();
        wrench.unwrap_or_default()
    }

    /// Moves the hand's aim at this velocity for one period, and gives the handle's own.
    pub(crate) fn step(&mut self, velocity: Vector) -> Result<Vector, UpdateError> {
        let (before, count) = (self.arm.reading(), self.model.linear.encoder_step);
        let counted = self.position().map(|it| (it / count).round() * count);
        self.sequence += 1;
        let sample = DeviceSample {
            sequence: self.sequence,
            pose: Some(Pose::from_parts(counted.into(), before.rotation).into()),
            time_seconds: Some(self.simulation.seconds()),
            // The link's delay is kept from the server, which would lower the gains for it.
            round_trip_seconds: Some(PERIOD),
            opening: self.opening,
            ..DeviceSample::default()
        };
        let exerted = self.wrench();
        if let Some(feedback) = self.simulation.step(Some(sample))? {
            self.feedback = feedback;
        }
        self.aim += velocity * PERIOD;
        self.arm.step(&self.aim.into(), &exerted, PERIOD);
        let moved = Twist::between(&before, &self.arm.reading());
        self.work += exerted.force.dot(&moved.linear) + exerted.torque.dot(&moved.angular);
        if self.rubbed > 0.0 || exerted.force.norm() > 1e-6 {
            self.rubbed += self.model.linear.damping * moved.linear.norm_squared() / PERIOD;
        }
        self.gained = self.gained.max(self.work - self.rubbed);
        self.steepest = (self.steepest).max((self.wrench().force - exerted.force).norm());
        Ok(moved.linear / PERIOD)
    }

    /// Moves the hand's aim steadily to `target`.
    pub(crate) fn go(&mut self, target: Vector, seconds: f64) -> Result<(), UpdateError> {
        let velocity = (target - self.aim) / seconds;
        (0..(seconds / PERIOD).round() as u32).try_for_each(|_| self.step(velocity).map(drop))
    }

    /// Runs down into a surface that stops the tool at z = 0, and stops pushing there. Gives the
    /// handle's speed as it comes back out over its speed as it went in.
    pub(crate) fn tap(&mut self) -> Result<f64, UpdateError> {
        let mut arriving = 0.0;
        while self.position().z > 0.0 {
            arriving = -self.step(Vector::z() * -TAP)?.z;
        }
        for _ in 0..1000 {
            let leaving = self.step(Vector::zeros())?.z;
            if self.position().z > 0.0 {
                return Ok(leaving / arriving);
            }
        }
        Ok(0.0)
    }

    /// Leans askew on that surface, whose `stiffness` is in N/m. Says whether the handle comes to
    /// rest within five encoder steps for half a second, before it gains `allowed` J.
    pub(crate) fn settles(&mut self, stiffness: f64, allowed: f64) -> Result<bool, UpdateError> {
        let depth = PRESS / self.model.linear.hand_stiffness + PRESS / stiffness;
        self.go(Vector::new(0.2, 0.0, -1.0) * depth, 0.5)?;
        for _ in 0..40 {
            let (mut low, mut high, mut force) = (self.position(), self.position(), 0.0);
            for _ in 0..500 {
                self.step(Vector::zeros())?;
                (low, high) = (low.inf(&self.position()), high.sup(&self.position()));
                force += self.wrench().force.z / 500.0;
            }
            let still = (high - low).max() <= 5.0 * self.model.linear.encoder_step;
            if still || self.gained > allowed {
                return Ok(self.gained <= allowed && force > 0.75 * PRESS);
            }
        }
        Ok(false)
    }
}
