//! Bridges from vendors' hardware to a server.
//!
//! Each vendor's part opens a device and reads it. Poses and wrenches stay in the vendor's own
//! units and axes, which the server is told. One [`Servo`] decides every wrench.

mod force_dimension;
mod haply;
mod library;
mod open_haptics;
mod servo;

use std::time::Duration;

pub(crate) use force_dimension::ForceDimension;
pub(crate) use haply::Haply;
pub(crate) use open_haptics::OpenHaptics;
pub(crate) use servo::{BridgeStatus, Servo};
use tangere_client::{Convention, Model};
use tangere_engine::math::{Matrix, Rotation};
use tangere_scene::simulation::{Pose, Quaternion, Wrench};

use crate::threads::{now, sleep_until};

const PERIOD: Duration = Duration::from_millis(1);
/// How long a vendor's software may be silent before the device counts as lost.
const PATIENCE: Duration = Duration::from_secs(3);

/// Why a bridge could not start or go on, with the remedy.
#[derive(Debug)]
pub(crate) enum Fault {
    /// Something is to be installed or chosen first.
    Setup(String),
    /// The device is absent, or has failed.
    Device(String),
}

/// An open device. Dropping it leaves it at zero force, and closes it.
pub(crate) trait Hardware: Send {
    fn description(&self) -> &Description;

    /// Gives `servo` a reading about every millisecond and exerts its answer, until it has none.
    fn drive(self: Box<Self>, servo: Servo) -> Result<(), Fault>;
}

/// What a device says of itself.
pub(crate) struct Description {
    pub(crate) name: String,
    /// The preset that suits it, if one is known to.
    pub(crate) model: Option<Model>,
    pub(crate) convention: Convention,
    pub(crate) senses_rotation: bool,
    pub(crate) exerts_torque: bool,
    /// In N.
    pub(crate) max_force: Option<f64>,
    /// In N/m.
    pub(crate) max_stiffness: Option<f64>,
    /// Whether it senses an opening between the fingers.
    pub(crate) has_gripper: bool,
    pub(crate) warnings: Vec<String>,
}

impl Description {
    /// A device that senses position and exerts force, and no more.
    fn new(name: String, model: Option<Model>, convention: Convention) -> Self {
        Self {
            name,
            model,
            convention,
            senses_rotation: false,
            exerts_torque: false,
            max_force: None,
            max_stiffness: None,
            has_gripper: false,
            warnings: Vec::new(),
        }
    }
}

/// One reading, in the vendor's units and axes. Nothing in it has been checked.
struct Reading {
    pose: Pose,
    /// A bit for each button, the first lowest.
    buttons: u32,
    /// Of its gripper, from 0 for closed to 1 for open.
    opening: Option<f64>,
    /// Why the device should exert no force just now, with the remedy.
    hindrance: Option<&'static str>,
}

/// What to exert, in the vendor's units and axes.
#[derive(Clone, Copy, Default)]
struct Command {
    wrench: Wrench,
    /// Pushes the fingers apart, in N.
    grasp_force: f64,
}

/// A device that has no loop of its own.
trait Polled {
    fn read(&mut self) -> Result<Reading, String>;
    fn exert(&mut self, command: &Command) -> Result<(), String>;

    fn poll(&mut self, servo: &mut Servo) -> Result<(), String> {
        let mut due = now();
        while let Some(command) = servo.step(&self.read()?, PERIOD / 2) {
            self.exert(&command)?;
            // Periods that were missed are not made up in a burst.
            due = (due + PERIOD).max(now());
            sleep_until(due);
        }
        Ok(())
    }
}

/// Not of unit length, if the matrix is no rotation.
fn quaternion(matrix: Matrix) -> Quaternion {
    let rotation = nalgebra::Rotation3::from_matrix_unchecked(matrix);
    let [x, y, z, w] = Rotation::from_rotation_matrix(&rotation).coords.into();
    Quaternion { w, x, y, z }
}

/// Another program's text, made harmless to a terminal.
fn printable(text: &str) -> String {
    let visible = |it: char| if it.is_control() { ' ' } else { it };
    String::from_iter(text.trim().chars().take(500).map(visible))
}

fn lost(name: &str, cause: &str) -> Fault {
    Fault::Device(format!(
        "lost the {name}: {cause}. Check its cable and its power, then start again"
    ))
}
