//! Force Dimension's devices and the Novint Falcon, through the `dhd` library.

mod binding;

use std::ffi::c_int;
use std::path::Path;

use binding::{Binding, Id, Status};
use tangere_client::{Convention, Model};
use tangere_engine::math::Matrix;
use tangere_scene::simulation::Pose;

use super::{Command, Description, Fault, Hardware, Polled, Reading, Servo, lost, quaternion};

// Entries of the status.
const UNCALIBRATED: usize = 3;
const IDLE: usize = 4;
const FORCE_ON: usize = 5;
const BRAKING: usize = 6;
const WHY_FORCE_IS_OFF: usize = 14;

/// The status may cost an exchange with the controller, so it is read once in so many readings.
const READINGS_PER_STATUS: u64 = 10;
/// The longest that the controller offers: 32 ms.
const WATCHDOG_STEPS: u8 = u8::MAX;
/// The gaps that count as closed and as open, in m, inside the 25 mm that a gripper has.
const GAPS: [f64; 2] = [0.002, 0.023];

pub(crate) struct ForceDimension {
    library: Binding,
    id: Id,
    description: Description,
    /// Force is turned on once. After the controller or the operator turns it off, it stays off.
    started: bool,
    /// While its gripper drives the tool's: the sign of a force that opens it.
    gripper: Option<f64>,
    readings: u64,
    hindrance: Option<&'static str>,
}

/// Where there is no preset for the very model, that of a weaker one stands in.
fn model(system_type: c_int, name: &str) -> Option<Model> {
    let is_named = |family| name.to_lowercase().starts_with(family);
    match system_type {
        60 => Some(Model::Falcon),
        // omega.3 to omega.7, and delta.3.
        33..=37 | 63 => Some(Model::Omega),
        // sigma.7, sigma.6+ and lambda.7, for either hand, and the maker's other arms. No limit of
        // this preset is above the omega's, and it is the one that limits torque.
        102..=114 | 117..=130 | 209..=211 => Some(Model::Sigma7),
        _ => (["omega.", "delta.", "sigma.", "lambda."]
            .into_iter()
            .any(is_named))
        .then_some(Model::Sigma7),
    }
}

fn hindrance(status: &Status) -> Option<&'static str> {
    if status[UNCALIBRATED] > 0 {
        return Some("the device is not calibrated; calibrate it as its manual says");
    }
    let off = status[FORCE_ON] == 0 && (status[BRAKING] > 0 || status[IDLE] > 0);
    off.then_some(match status[WHY_FORCE_IS_OFF] {
        2 => "the device moved too fast and braked; press its force button, or start again",
        3 => "the device's watchdog saw a pause of 32 ms; press its force button, or start again",
        6 => "the dead-man switch is released",
        _ => "the device's force is off; press its force button, or start again",
    })
}

impl ForceDimension {
    /// Opens the device at `index` among those connected.
    pub(crate) fn open(library: Option<&Path>, index: u8) -> Result<Self, Fault> {
        let library = Binding::load(library)?;
        let id = library
            .check((library.open)(index as Id))
            .map_err(|cause| {
                Fault::Device(format!(
                    "cannot open Force Dimension device {index}: {cause}. Check its cable and its \
                 power, that no other program has it, and that you may write to its USB port"
                ))
            })? as Id;
        let name = library.system_name(id);
        let model = model((library.system_type)(id), &name);
        let mut description = Description {
            senses_rotation: (library.has_wrist)(id),
            exerts_torque: (library.has_active_wrist)(id),
            has_gripper: (library.has_gripper)(id),
            ..Description::new(name, model, Convention::FORCE_DIMENSION)
        };
        if description.has_gripper
            && let Err(cause) = library.check((library.emulate_button)(1, id))
        {
            let warning = format!("the gripper cannot act as a button ({cause})");
            description.warnings.push(warning);
        }
        (library.enter_expert_mode)();
        if let Err(cause) = library.check((library.set_watchdog)(WATCHDOG_STEPS, id)) {
            description.warnings.push(format!(
                "the device has no watchdog ({cause}), so its force may stay on if this program \
                 is killed"
            ));
        }
        (library.leave_expert_mode)();
        Ok(Self {
            library,
            id,
            description,
            started: false,
            gripper: None,
            readings: 0,
            hindrance: None,
        })
    }

    fn inspect(&mut self) -> Result<(), String> {
        let mut status = [0; _];
        (self.library).check((self.library.status)(&mut status, self.id))?;
        self.hindrance = hindrance(&status);
        if !self.started && status[UNCALIBRATED] <= 0 {
            // Whatever the last program commanded must not come on with the motors.
            self.exert(&Command::default())?;
            // Old versions of the library allow this to experts only.
            (self.library.enter_expert_mode)();
            let enabled = (self.library).check((self.library.enable_force)(1, self.id));
            (self.library.leave_expert_mode)();
            enabled?;
            (self.started, self.hindrance) = (true, None);
        }
        Ok(())
    }
}

impl Polled for ForceDimension {
    fn read(&mut self) -> Result<Reading, String> {
        if self.readings.is_multiple_of(READINGS_PER_STATUS) {
            self.inspect()?;
        }
        self.readings += 1;
        let [mut x, mut y, mut z] = [0.0; 3];
        let mut rows = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
        self.library.check(match self.description.senses_rotation {
            true => (self.library.pose)(&mut x, &mut y, &mut z, &mut rows, self.id),
            false => (self.library.position)(&mut x, &mut y, &mut z, self.id),
        })?;
        let mut gap = 0.0;
        if self.gripper.is_some() {
            self.library
                .check((self.library.gripper_gap)(&mut gap, self.id))?;
        }
        Ok(Reading {
            opening: self
                .gripper
                .map(|_| ((gap.abs() - GAPS[0]) / (GAPS[1] - GAPS[0])).clamp(0.0, 1.0)),
            pose: Pose {
                position: [x, y, z],
                orientation: quaternion(Matrix::from_row_slice(&rows)),
            },
            buttons: (self.library.buttons)(self.id),
            hindrance: self.hindrance,
        })
    }

    /// Zeros are sent like any other wrench: the library holds the arm up only while commands flow.
    fn exert(
        &mut self,
        Command {
            wrench,
            grasp_force,
        }: &Command,
    ) -> Result<(), String> {
        let grasp = self.gripper.unwrap_or(0.0) * grasp_force;
        let ([x, y, z], [roll, pitch, yaw]) = (wrench.force, wrench.torque);
        let outcome = match self.description.exerts_torque {
            true => (self.library.set_wrench)(x, y, z, roll, pitch, yaw, grasp, self.id),
            false => (self.library.set_force)(x, y, z, grasp, self.id),
        };
        self.library.check(outcome).map(drop)
    }
}

impl Hardware for ForceDimension {
    fn description(&self) -> &Description {
        &self.description
    }

    fn drive(mut self: Box<Self>, mut servo: Servo) -> Result<(), Fault> {
        if self.description.has_gripper && servo.drives_gripper() {
            // Otherwise closing it would also press the clutch.
            (self.library.emulate_button)(0, self.id);
            self.gripper = Some(if (self.library.is_left_handed)(self.id) {
                -1.0
            } else {
                1.0
            });
        }
        let outcome = self.poll(&mut servo);
        let outcome = outcome.map_err(|cause| lost(&self.description.name, &cause));
        // The device comes first, as freeing the tool may take a moment.
        drop(self);
        outcome
    }
}

impl Drop for ForceDimension {
    fn drop(&mut self) {
        // Each step is tried, whatever became of the one before.
        let _ = self.exert(&Command::default());
        (self.library.stop)(self.id);
        (self.library.close)(self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_arm_of_the_maker_has_a_preset_and_a_bare_controller_has_none() {
        for code in [102, 103, 110, 114, 117, 130, 209, 211] {
            assert_eq!(model(code, ""), Some(Model::Sigma7));
        }
        assert_eq!(model(999, "lambda.3"), Some(Model::Sigma7));
        assert_eq!([81, 82, 91].map(|code| model(code, "custom")), [None; 3]);
    }
}
