//! Runs the simulated arm as a client of a server.

use std::collections::VecDeque;
use std::time::Duration;

use tangere_client::{Connection, Error, Event, Feedback, Sample};
use tangere_engine::math::{Pose, Wrench};
use tangere_scene::simulation;

use super::{Arm, ArmModel};
use crate::threads::{now, sleep_until};

/// The arm's period, in s.
pub(crate) const PERIOD: f64 = 1e-3;

/// The arm's clock waits for each answer, so a busy machine slows it down and does not shake it.
pub(crate) struct Driver {
    connection: Connection,
    arm: Arm,
    /// The wrenches on their way to the motors.
    delayed: VecDeque<Wrench>,
    samples: u64,
    deadline: Duration,
}

/// One period of the arm.
pub(crate) struct Exchange {
    pub(crate) feedback: Feedback,
    /// What the motors were told to exert.
    pub(crate) exerted: Wrench,
    /// Any events other than the loss of the link.
    pub(crate) events: Vec<Event>,
}

impl Driver {
    /// An arm at rest at `start`, which exerts each wrench `delay` periods after its reading.
    pub(crate) fn new(connection: Connection, model: ArmModel, start: Pose, delay: usize) -> Self {
        Self {
            connection,
            arm: Arm::new(model, start),
            delayed: vec![Wrench::default(); delay].into(),
            samples: 0,
            deadline: now(),
        }
    }

    /// The time on the arm's clock.
    pub(crate) fn seconds(&self) -> f64 {
        self.samples as f64 * PERIOD
    }

    /// Waits for the next period, and spends it with the hand aiming for `target`.
    pub(crate) fn step(&mut self, target: &Pose) -> Result<Exchange, Error> {
        self.deadline = (self.deadline + Duration::from_secs_f64(PERIOD)).max(now());
        sleep_until(self.deadline);
        self.samples += 1;
        let sample = Sample::new(simulation::plain_pose(&self.arm.reading()))
            .time_seconds(self.seconds())
            .round_trip_seconds(self.delayed.len() as f64 * PERIOD);
        // The connection gives up on a silent server by itself.
        let feedback = self.connection.exchange(sample, Duration::MAX);
        let events = std::iter::from_fn(|| self.connection.next_event());
        let events = events.map(|event| match event {
            Event::Disconnected(error) => Err(error),
            other => Ok(other),
        });
        let events = events.collect::<Result<_, _>>()?;
        self.delayed.push_back(Wrench {
            force: feedback.wrench.force.into(),
            torque: feedback.wrench.torque.into(),
        });
        let exerted = self.delayed.pop_front().unwrap_or_default();
        self.arm.step(target, &exerted, PERIOD);
        Ok(Exchange {
            feedback,
            exerted,
            events,
        })
    }
}
