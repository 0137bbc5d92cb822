//! A simulated haptic arm with a hand on its handle. It is deterministic and knows no clock.

use crate::haptics::Hand;
use crate::math::{Pose, Rotation, Twist, Vector, Wrench, pose};

/// The longest step of the integration, in seconds: far below any period of a hand on a handle.
const MAX_STEP: f64 = 2.5e-4;

/// Three like axes of an arm and of the hand on it. Units are for sliding, or their
/// counterparts for turning: kg·m², rad and N·m.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// The arm's moving mass, in kg; above zero.
    pub mass: f64,
    /// The arm's viscous friction, in N·s/m.
    pub damping: f64,
    /// One count of the encoders, in m; zero for exact readings.
    pub encoder_step: f64,
    /// The most that the motors exert, in N; zero for axes without motors.
    pub max_effort: f64,
    /// The part of the hand's mass that moves with the handle, in kg.
    pub hand_mass: f64,
    /// From the handle to where the hand means to be, in N/m.
    pub hand_stiffness: f64,
    /// Beside that spring, in N·s/m.
    pub hand_damping: f64,
}

/// An arm and a hand. The default is a desktop arm in a firm grip, and no particular product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArmModel {
    pub linear: Axis,
    pub angular: Axis,
}

impl Default for ArmModel {
    fn default() -> Self {
        Self {
            linear: Axis {
                mass: 0.2,
                damping: 2.0,
                encoder_step: 2e-5,
                max_effort: 10.0,
                hand_mass: 0.5,
                hand_stiffness: 600.0,
                hand_damping: 20.0,
            },
            angular: Axis {
                mass: 4e-4,
                damping: 4e-3,
                encoder_step: 2e-4,
                max_effort: 0.5,
                hand_mass: 2e-3,
                hand_stiffness: 3.0,
                hand_damping: 0.1,
            },
        }
    }
}

/// An arm in motion.
#[derive(Clone, Copy, Debug)]
pub struct Arm {
    model: ArmModel,
    /// The true pose and velocity.
    pub handle: Hand,
    /// Where the hand meant to be at the end of the last step.
    target: Pose,
}

impl Arm {
    /// At rest at `start`.
    pub fn new(model: ArmModel, start: Pose) -> Self {
        Self {
            model,
            handle: Hand::at_rest(start),
            target: start,
        }
    }

    /// The pose as the encoders give it.
    pub fn reading(&self) -> Pose {
        let Self { model, handle, .. } = self;
        let turn = model.angular.counted(handle.pose.rotation.scaled_axis());
        let position = model.linear.counted(handle.pose.translation.vector);
        pose(position, Rotation::from_scaled_axis(turn))
    }

    /// Lets `seconds` pass, with the motors told to exert `command` and the hand's aim moving
    /// steadily on to `target`.
    pub fn step(&mut self, target: &Pose, command: &Wrench, seconds: f64) {
        if seconds <= 0.0 {
            return;
        }
        let steps = (seconds / MAX_STEP).ceil();
        let step = seconds / steps;
        let aim_velocity = Twist::between(&self.target, target) * seconds.recip();
        let ArmModel { linear, angular } = self.model;
        for _ in 0..steps as usize {
            let (error, old) = (
                Twist::between(&self.handle.pose, &self.target),
                self.handle.velocity,
            );
            let mean = Twist {
                linear: linear.mean_velocity(
                    [error.linear, old.linear, aim_velocity.linear, command.force],
                    step,
                ),
                angular: angular.mean_velocity(
                    [
                        error.angular,
                        old.angular,
                        aim_velocity.angular,
                        command.torque,
                    ],
                    step,
                ),
            };
            self.handle.pose = moved(&self.handle.pose, mean * step);
            self.handle.velocity = mean * 2.0 - old;
            self.target = moved(&self.target, aim_velocity * step);
        }
        self.target = *target;
    }
}

impl Axis {
    fn counted(&self, value: Vector) -> Vector {
        match self.encoder_step {
            0.0 => value,
            step => value.map(|part| (part / step).round() * step),
        }
    }

    /// Over one step of the implicit midpoint rule, which neither adds energy nor hides any.
    fn mean_velocity(&self, [error, velocity, aim, command]: [Vector; 4], step: f64) -> Vector {
        let momentum = 2.0 * (self.mass + self.hand_mass) / step;
        let grip = self.hand_damping + self.hand_stiffness * step / 2.0;
        let motors = command.cap_magnitude(self.max_effort);
        let push = motors + error * self.hand_stiffness + aim * grip + velocity * momentum;
        push / (momentum + self.damping + grip)
    }
}

fn moved(from: &Pose, by: Twist) -> Pose {
    let mut rotation = Rotation::from_scaled_axis(by.angular) * from.rotation;
    rotation.renormalize_fast();
    pose(from.translation.vector + by.linear, rotation)
}

#[cfg(test)]
mod tests;
